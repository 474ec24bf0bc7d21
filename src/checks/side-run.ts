import { withSideCopy } from '../checkouts/copies/side-copy.ts';
import { repointedVariables } from '../checkouts/copies/repoint.ts';
import { chooseBackend } from '../sandbox/confinement/backends/probe.ts';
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
  const limits = { seconds: settings.verify_timeout, signal };
  async function inKeptCopy() {
    using copy = await (await import('./check-copy.ts')).takeExactCopy(input, snapshot);
    await prepare?.(copy.folder);
    return await runChecks(checks, copy.policy, limits);
  }
  async function inNewCopy() {
    const mounted = (await chooseBackend(policy.sandbox, policy.workspace))?.name === 'bubblewrap';
    return withSideCopy(snapshots, snapshot, { mounted }, async (copy) => {
      await prepare?.(copy);
      const env = mounted ? {} : repointedVariables(snapshots.root, copy);
      return runChecks(checks, { ...policy, copy }, { ...limits, env });
    });
  }
  const runs = await (input.inCopy ? inKeptCopy() : inNewCopy());
  signal.throwIfAborted();
  return runs;
}
