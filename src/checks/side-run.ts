import { withSideCopy } from '../checkouts/copies/copies.ts';
import { repointedVariables } from '../checkouts/copies/repoint.ts';
import { chooseBackend } from '../sandbox/confinement/probe.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import { runChecks } from './run-checks.ts';
import type { VerifyInput } from './verify.ts';

/** Runs checks in a copy of a snapshot, which `prepare` may change first. */
export async function runAside(
  input: VerifyInput,
  snapshot: SnapshotId,
  prepare?: (folder: string) => Promise<void>,
) {
  const { checks, snapshots, policy, settings, signal } = input;
  const mounted = (await chooseBackend(policy.sandbox, policy.workspace))?.name === 'bubblewrap';
  const runs = await withSideCopy(snapshots, snapshot, { mounted }, async (copy) => {
    await prepare?.(copy);
    const env = mounted ? {} : repointedVariables(snapshots.root, copy);
    return runChecks(checks, { ...policy, copy }, { seconds: settings.verify_timeout, signal, env });
  });
  signal.throwIfAborted();
  return runs;
}
