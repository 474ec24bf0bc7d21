import { ApiError, type TurnOptions } from '../../client/index.ts';
import { reportFailure } from '../ui/toast.tsx';
import { api } from './api.ts';
import { setOptions, usePreferences } from './preferences.ts';
import { loadRaces, useServer } from './server.ts';

type Permissions = TurnOptions['permissions'];

function tighten(turnId: string | undefined, permissions: Permissions) {
  if (!turnId || !permissions || permissions === 'allow') return;
  // The turn may have been deleted long since.
  api
    .tighten(turnId, permissions)
    .catch((error) => (error instanceof ApiError && error.status === 404) || reportFailure(error));
}

/** An attempt that waits for its copy has no turn yet, and is told as soon as it has one. */
async function tightenRace(raceId: string, permissions: Permissions) {
  if (!permissions || permissions === 'allow') return;
  const told = new Set<string | null>();
  for await (const { lanes } of api.races.events(raceId)) {
    for (const { turn_id } of lanes) {
      if (turn_id && !told.has(turn_id)) tighten(turn_id, permissions);
      told.add(turn_id);
    }
    if (lanes.every(({ status }) => status !== 'waiting')) return;
  }
}

const ownRunningRaces = () =>
  useServer
    .getState()
    .races.filter(
      ({ race_id, status }) => status === 'running' && usePreferences.getState().raced.includes(race_id),
    );

/** A stricter choice also holds for the turn on the screen, and for the turn and the races that this browser started there. */
export function choosePermissions(
  workspace: string,
  permissions: Permissions,
  shownTurn: string | undefined,
) {
  setOptions(workspace, { permissions });
  for (const turnId of new Set([shownTurn, usePreferences.getState().started[workspace]]))
    tighten(turnId, permissions);
  for (const race of ownRunningRaces())
    if (race.workspace === workspace) tightenRace(race.race_id, permissions).catch(reportFailure);
}

/** A choice that was made while the turn started found no turn to tell. */
export function noteStarted(workspace: string, turnId: string, sent: Permissions) {
  usePreferences.setState(({ started }) => ({ started: { ...started, [workspace]: turnId } }));
  const chosen = usePreferences.getState().options[workspace]?.permissions;
  if (chosen !== sent) tighten(turnId, chosen);
}

export async function noteRaceStarted(workspace: string, raceId: string, sent: Permissions) {
  usePreferences.setState({ raced: [...ownRunningRaces().map(({ race_id }) => race_id), raceId] });
  await loadRaces();
  const chosen = usePreferences.getState().options[workspace]?.permissions;
  if (chosen !== sent) await tightenRace(raceId, chosen);
}
