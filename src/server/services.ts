import type { App } from '../runtime/app.ts';
import type { ActivityFeed } from './activity.ts';
import type { Route } from './route.ts';
import type { SignInLinks } from './sign-in.ts';

/** What each file of routes is given. */
export interface Services {
  route: Route;
  app: App;
  activity: ActivityFeed;
  links: SignInLinks;
  token: string;
  /** The address that the server listens on. */
  url: string;
  /** The real path of the workspace that a request names, else the server's own. */
  workspaceOf(named: string | undefined): string;
}
