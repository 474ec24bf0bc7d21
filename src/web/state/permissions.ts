import { ApiError, type TurnOptions } from '../../client/index.ts';
import { reportFailure } from '../ui/toast.tsx';
import { api } from './api.ts';
import { setOptions, usePreferences } from './preferences.ts';

type Permissions = TurnOptions['permissions'];

function tighten(turnId: string | undefined, permissions: Permissions) {
  if (!turnId || !permissions || permissions === 'allow') return;
  // The turn may have been deleted long since.
  api
    .tighten(turnId, permissions)
    .catch((error) => (error instanceof ApiError && error.status === 404) || reportFailure(error));
}

/** A stricter choice also holds for the turn on the screen, and for the one that this browser started there last. */
export function choosePermissions(
  workspace: string,
  permissions: Permissions,
  shownTurn: string | undefined,
) {
  setOptions(workspace, { permissions });
  for (const turnId of new Set([shownTurn, usePreferences.getState().started[workspace]]))
    tighten(turnId, permissions);
}

/** A choice that was made while the turn started found no turn to tell. */
export function noteStarted(workspace: string, turnId: string, sent: Permissions) {
  usePreferences.setState(({ started }) => ({ started: { ...started, [workspace]: turnId } }));
  const chosen = usePreferences.getState().options[workspace]?.permissions;
  if (chosen !== sent) tighten(turnId, chosen);
}
