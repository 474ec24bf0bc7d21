import { enterCheckout, snapshotsOf, taskAt } from '../../checkouts/checkout.ts';
import { rootOf } from '../../checkouts/task-paths.ts';
import { pinChecks } from '../../checks/pin.ts';
import { verify } from '../../checks/verify.ts';
import type { TurnOptions } from '../../contract/options.ts';
import type { Verdict } from '../../contract/verdict.ts';
import { addAllowances, loadSettings } from '../../platform/config/load.ts';
import { isInside } from '../../platform/paths.ts';
import { createMask } from '../../sandbox/mask.ts';
import { filterOf } from '../../sandbox/network/policy-filter.ts';
import type { Store } from '../../store/store.ts';
import { unknownDuringVerification } from '../inference/file-authors.ts';
import { claimCheckout } from '../claim-checkout.ts';
import { chooseTask, findTask, originOf } from '../queries/find-task.ts';

/** Runs every package's checks on the workspace as it is. It holds the workspace only to take a snapshot. */
export async function verifyWorkspace(
  store: Store,
  { workspace: given, ...options }: TurnOptions & { workspace: string },
  { cwd: start = given, signal }: { cwd?: string; signal: AbortSignal },
): Promise<Verdict> {
  const origin = originOf(store, given);
  const task = options.task ? findTask(store, origin, options.task) : taskAt(store, given);
  const checkout = task ?? enterCheckout(store, origin);
  const workspace = rootOf(checkout);
  const cwd = isInside(workspace, start) || !task ? start : workspace;
  const { settings } = await loadSettings(origin, options, cwd);
  const { view } = await chooseTask(store, { workspace: origin, bound: checkout, options: {}, settings });
  const snapshots = snapshotsOf(checkout);
  const snapshot = async () => (await snapshots.snapshot({ limits: settings.snapshot, afterTurn: true })).id;
  const lock = await claimCheckout(store, checkout, { waitMs: settings.wait * 1000, signal });
  const now = await snapshot().finally(() => lock.release());

  const pinned = await pinChecks(workspace, cwd, settings);
  const { pass_env, allow_read, allow_write, allow_socket, allow_host, sandbox } = settings;
  const allow = addAllowances(
    { pass_env, allow_read, allow_write, allow_socket, allow_host },
    settings.verifier,
    workspace,
  );
  const policy = {
    workspace,
    cwd,
    task: view,
    sandbox,
    agent: null,
    allow,
    network: true,
    filter: filterOf(settings, origin),
  };
  const mask = await createMask(snapshots, now, policy);
  const { verdict } = await verify({
    pinned,
    always: true,
    mayUseCopy: checkout.kind === 'workspace',
    snapshots,
    before: now,
    after: now,
    changes: [],
    settings,
    policy,
    earlier: [],
    signal,
    notice() {},
  });
  // The checks may outlast the time for which a snapshot that no turn holds is kept.
  const meanwhile =
    verdict.checks.length > 0 && !signal.aborted && snapshots.has(now)
      ? await snapshots.compare(now, await snapshot())
      : [];
  const stale = unknownDuringVerification(meanwhile).length > 0;
  // There is no turn, and so no tree before one.
  const checks = verdict.checks.map((check) => ({ ...check, before: null }));
  return mask.json({ ...verdict, stale, before: null, newly_failing: null, checks });
}
