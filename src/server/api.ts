import { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import { notFound } from '../platform/errors.ts';
import { realFolder } from '../platform/find-workspace.ts';
import { version } from '../platform/version.ts';
import { sentence } from '../platform/sentence.ts';
import { ActivityFeed } from './activity.ts';
import { sameSiteOnly, tokenOnly } from './guards.ts';
import { errorResponse } from './refusal.ts';
import { routeDefiner } from './route.ts';
import { changeRoutes } from './routes/changes.ts';
import { checkRoutes } from './routes/checks.ts';
import { commitRoutes } from './routes/commits.ts';
import { machineRoutes, openRoutes } from './routes/machine.ts';
import { memoryRoutes } from './routes/memory.ts';
import { raceRoutes } from './routes/race.ts';
import { sessionRoutes } from './routes/sessions.ts';
import { taskRoutes } from './routes/tasks.ts';
import { turnRoutes } from './routes/turns.ts';
import { workspaceRoutes } from './routes/workspaces.ts';
import { serveScreen } from './screen.ts';
import type { Services } from './services.ts';

/** A request meets these in order, so a route is open only if it comes before the token check. */
export function createApi(given: Pick<Services, 'app' | 'links' | 'token' | 'url'>, listenHost: string) {
  const { app, token } = given;
  const api = new OpenAPIHono();
  const services: Services = {
    ...given,
    route: routeDefiner(api),
    activity: new ActivityFeed(app),
    workspaceOf: (named) => (named === undefined ? app.workspace : realFolder(named, app.workspace)),
  };

  api.use(sameSiteOnly(listenHost));
  openRoutes(services);

  api.use('/api/*', tokenOnly(token));
  turnRoutes(services);
  checkRoutes(services);
  changeRoutes(services);
  commitRoutes(services);
  sessionRoutes(services);
  taskRoutes(services);
  raceRoutes(services);
  workspaceRoutes(services);
  memoryRoutes(services);
  machineRoutes(services);
  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  services.route('GET /api/openapi.json', { summary: 'This document.', answer: z.unknown() }, () =>
    api.getOpenAPI31Document({
      openapi: '3.1.0',
      info: { title: 'Chimera', version: version() },
      security: [{ token: [] }],
    }),
  );

  serveScreen(api);
  api.onError(errorResponse);
  api.notFound(({ req }) =>
    errorResponse(
      notFound(
        'no_route',
        sentence`There is no ${req.method} ${req.path}.`,
        'GET /api/openapi.json lists the routes.',
      ),
    ),
  );
  return api;
}
