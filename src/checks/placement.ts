import { chooseBackend } from '../sandbox/confinement/backends/probe.ts';
import type { VerifyInput } from './verify.ts';

/** Each is a mount of its own. */
const MOST_BOUND = 200;

/** Whether the checks run in a kept copy of the turn's result, and not in the workspace itself. */
export async function canRunInCopy({ mayUseCopy, snapshots, after, policy, settings }: VerifyInput) {
  if (!mayUseCopy || settings.verify_in_place) return false;
  return (
    // A daemon behind a socket, such as Docker's, sees the real folder.
    policy.allow.allow_socket.length === 0 &&
    snapshots.entry(after, '')?.type === 'folder' &&
    snapshots.uncovered(after).length <= MOST_BOUND &&
    (await chooseBackend(policy.sandbox, policy.workspace))?.name === 'bubblewrap'
  );
}
