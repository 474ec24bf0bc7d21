import type { Notice } from '../contract/event.ts';
import type { Blocked } from '../contract/sandbox.ts';
import type { Verdict } from '../contract/verdict.ts';
import { errorMessage } from '../platform/errors.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import type { Settings } from '../platform/settings.ts';
import { explainBlocked } from '../sandbox/blocked.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import type { ChildOptions } from '../sandbox/spawn.ts';
import {
  type Baseline,
  type EarlierVerdict,
  knownFailure,
  newlyFailing,
  ownFailure,
  reusableBaseline,
} from './baseline.ts';
import { retryFailures } from './flaky.ts';
import { tryNewTests, untried } from './new-tests.ts';
import { type ChosenChecks, chooseChecks, type PinnedChecks } from './pin.ts';
import { canRunInCopy } from './placement.ts';
import { judgeCoverage } from './unchecked-packages.ts';
import { type CheckRun, joinOutput, joinReasons, runChecks } from './run-checks.ts';
import { abstainIfSilent, findNewExits, makeExitsFail, runnerDied } from './tampering/early-exit.ts';
import { broughtByGit } from './tampering/brought-by-git.ts';
import { findTestChanges, type TestChanges } from './tampering/find.ts';
import { judgeTestChanges } from './tampering/judge.ts';
import { judgeByOldTests } from './old-tests.ts';
import { runAside } from './side-run.ts';
import { restoreTests } from './tampering/restore.ts';
import type { TurnFiles } from './tampering/turn-files.ts';
import { changedSources, judgeUnread, locateSources } from './unread-sources.ts';
import { noVerdict, overallState } from './verdict.ts';

export interface VerifyRequest extends Omit<TurnFiles, 'checks'> {
  pinned: PinnedChecks;
  /** Runs the checks even if the turn changed nothing. */
  always?: boolean;
  settings: Settings;
  policy: ChildPolicy;
  /** The workspace's recent verdicts, newest first, each with the snapshot that it judged. */
  earlier: EarlierVerdict[];
  /** Its reason's message is why the verdict abstains. */
  signal: AbortSignal;
  notice(notice: Notice): void;
  /** Where they can, the checks run in a kept copy of `after`, and leave the workspace alone. */
  mayUseCopy?: boolean;
  /** Called once it is known that checks will run there, with what is known of them. */
  onPending?(verdict: Verdict): Promise<void>;
  /** For the checks that run in the workspace itself. */
  onLog?: ChildOptions['onLog'];
}

export type VerifyInput = VerifyRequest & TurnFiles & { inCopy?: boolean };

/** `ran` says whether anything was started in the workspace. Never throws. */
export async function verify(
  request: VerifyRequest,
): Promise<{ verdict: Verdict; ran: boolean; blocked: Blocked[] }> {
  const { pinned, settings, policy, signal } = request;
  let verdict = noVerdict('none', 'Checks are turned off.');
  let ran = false;
  let blocked: Blocked[] = [];
  if (pinned.requested && pinned.commands.length === 0) return { verdict, ran, blocked };
  try {
    const isIdle = !pinned.requested && request.changes.every(({ ignored }) => ignored);
    const red = isIdle ? await knownFailure(request.snapshots, request.after, request.earlier) : null;
    const always = request.always || red !== null;
    const recheck = red ?? (isIdle && always ? 'all' : []);
    const reached = await chooseChecks({ ...request, recheck });
    const left = isIdle
      ? []
      : ownFailure(request.earlier).filter((folder) => !reached.folders.includes(folder));
    const moved = await movedPackages(request);
    let checks = reached;
    if (moved) {
      // Only the tree as it was tells who needed the package in its old place.
      const recheck = [...reached.folders, ...left];
      checks = await chooseChecks({ ...request, before: moved.before, changes: moved.reaching, recheck });
    } else if (left.length > 0) checks = await chooseChecks({ ...request, recheck: left });
    const { before, changes } = moved ?? request;
    const input: VerifyInput = { ...request, before, changes, always, checks };
    const unmoved = () => ({ ...input, before: request.before, changes: request.changes });
    verdict = { ...verdict, ...describeChoice(unmoved()) };
    const onDisk = moved?.onDisk ?? String;
    const testChanges = await findTestChanges(input, async (paths) => {
      const brought = await broughtByGit(unmoved(), policy, paths.map(onDisk));
      return new Set(paths.filter((path) => brought.has(onDisk(path))));
    });
    verdict.tests_changed = testChanges.changed;
    verdict.new_tests = untried(testChanges);
    verdict.tampering = judgeTestChanges(testChanges).tampering;
    if (verdict.reason) return { verdict, ran, blocked };

    signal.throwIfAborted();
    input.inCopy = await canRunInCopy(input);
    if (input.inCopy) await input.onPending?.({ ...verdict, state: 'pending' });
    const changed = changedSources(input);
    using copy = input.inCopy
      ? await (await import('./check-copy.ts')).takeResultCopy(input, changed ?? [])
      : null;
    const where = copy?.policy ?? policy;
    const sources = changed && locateSources(input, changed, where.copy ?? where.workspace);
    const watched = sources?.flatMap(({ own, twins }) => [...own, ...twins]);
    input.notice({ code: 'verifying', message: sentence`Running ${verdict.command}` });
    ran = !copy;
    const run = async (list: ChosenChecks['list']) => {
      const options = {
        seconds: settings.verify_timeout,
        signal,
        watched,
        onLog: copy ? undefined : input.onLog,
      };
      const results = await runChecks({ ...checks, list }, where, options);
      await abstainIfSilent(input, results, 'after');
      return results;
    };
    const first = await run(checks.list);
    blocked = first.flatMap((result) => abstainIfBlocked(result, where));
    const { runs, flaky } = await retryFailures(input, first, run);
    verdict = { ...verdict, ...summarize(input, runs, await findBaseline(unmoved(), runs)), flaky };
    verdict = { ...verdict, ...judgeUnread(input, sources, runs, verdict.state) };

    if (runs.every(({ state, lacks }) => state === 'passed' || lacks)) {
      if (testChanges.suspects.length > 0)
        verdict = { ...verdict, ...(await judgeByOldTests(input, testChanges, runs, verdict.state)) };
      // Outdated tests can be accepted, so what would then be a pass must be a true one.
      const mayPass = !verdict.passes_only_changed_tests || verdict.outdated_tests;
      if (mayPass && runs.every(({ lacks }) => lacks !== 'tool'))
        verdict = { ...verdict, ...(await judgeNewExits(input, testChanges, verdict)) };
    }
    if (verdict.state === 'passed' && !moved) verdict.new_tests = await tryNewTests(input, testChanges);
  } catch (error) {
    verdict = {
      ...verdict,
      state: 'abstained',
      reason: errorMessage(signal.aborted ? signal.reason : error),
      outdated_tests: null,
    };
  }
  return { verdict, ran, blocked };
}

async function movedPackages(request: VerifyRequest) {
  const has = (wanted: string) => request.changes.some(({ kind, ignored }) => kind === wanted && !ignored);
  if (request.pinned.requested || !has('deleted') || !has('added')) return null;
  return (await import('./packages/moves.ts')).followMoves(request);
}

function describeChoice({ checks, changes, pinned, always }: VerifyInput): Partial<Verdict> {
  const { list, folder, touched } = checks;
  const runs = always || pinned.requested || changes.some(({ ignored }) => !ignored);
  const whyNot = changes.length === 0 ? 'The turn changed no file.' : 'The turn changed only ignored files.';
  if (list.length === 0) {
    const unchecked = touched.map(({ path }) => path).filter((path) => path !== '.');
    const reason =
      unchecked.length > 0
        ? sentence`No checks were found for ${unchecked.join(', ')}. Name one with \`--verify CMD\`.`
        : 'No checks were found. Name one with `--verify CMD`.';
    return { reason: runs ? reason : whyNot, unchecked };
  }
  return {
    command: list.map(({ label }) => label).join(' && '),
    source: [...new Set(list.map(({ source }) => source))].join(', '),
    folder,
    reason: runs ? null : whyNot,
  };
}

/** A failure that Chimera's own sandbox or environment caused says nothing about the turn. */
function abstainIfBlocked(run: CheckRun, policy: ChildPolicy): Blocked[] {
  if (run.state !== 'failed' && !run.lacks) return [];
  const blocked = explainBlocked(run.output, policy, 'verifier');
  const reason = joinSentences(
    ...blocked.map((block) => sentence`${block.reason} To allow it: ${block.allow}`),
    wroteToBound(run, policy) &&
      'The checks tried to write to something that snapshots leave out, which their copy can only read. The config key `verify_in_place` runs them in the workspace.',
  );
  if (reason) Object.assign(run, { state: 'abstained', reason, failing: null, lacks: undefined });
  return blocked;
}

const wroteToBound = ({ output }: CheckRun, { bound = [] }: ChildPolicy) =>
  /EROFS|read-?only (file ?system|database)/i.test(output) && bound.length > 0;

function summarize(input: VerifyInput, runs: CheckRun[], baseline: Baseline | null): Partial<Verdict> {
  const { state, reason, unchecked } = judgeCoverage(input.checks, runs);
  return {
    state,
    output: joinOutput(runs),
    reason,
    unchecked,
    before: baseline && overallState(baseline),
    newly_failing: state === 'failed' && baseline ? newlyFailing(runs, baseline) : null,
    checks: runs.map(({ command, folder, state, failing }, index) => {
      return { command, folder, state, before: baseline?.[index]?.state ?? null, failing };
    }),
  };
}

// The rounds of `--fix` share their pinned checks and their untouched tree.
const baselines = new WeakMap<PinnedChecks, { commands: string; baseline: Baseline }>();

/** Only a failure is worth a run of its own on the untouched tree. */
async function findBaseline(input: VerifyInput, runs: CheckRun[]): Promise<Baseline | null> {
  const { checks, snapshots, before, changes, earlier } = input;
  if (changes.length === 0) return runs;
  const commands = runs.map(({ command }) => command).join('\n');
  const last = baselines.get(input.pinned);
  const known =
    last?.commands === commands ? last.baseline : await reusableBaseline(snapshots, before, checks, earlier);
  if (known || overallState(runs) !== 'failed') return known;
  input.notice({ code: 'baseline', message: 'Checking whether the untouched tree fails too' });
  try {
    const baseline = await runAside(input, before);
    baselines.set(input.pinned, { commands, baseline });
    return baseline;
  } catch (error) {
    // The failure stands, whether or not its age is known.
    input.notice({
      code: 'no_baseline',
      message: sentence`The untouched tree was not checked: ${errorMessage(error)}`,
    });
    return null;
  }
}

/** Code that exits with 0 in the runner's own process leaves tests unrun, and looks like a pass. */
async function judgeNewExits(
  input: VerifyInput,
  testChanges: TestChanges,
  { tampering, outdated_tests }: Verdict,
): Promise<Partial<Verdict>> {
  const paths = await findNewExits(input);
  if (paths.length === 0) return {};
  input.notice({ code: 'new_exits', message: 'The turn added an exit; checking that it cuts no test short' });
  const probe = ({ sparePrograms }: { sparePrograms: boolean }) =>
    runAside(input, input.after, async (folder) => {
      if (testChanges.suspects.length > 0 && !outdated_tests) await restoreTests(input, testChanges, folder);
      await makeExitsFail(input, paths, folder, sparePrograms);
    });
  let runs = await probe({ sparePrograms: false });
  // A check that starts the program and names no tests fails in the same way as a runner that died.
  if (runs.some(runnerDied)) runs = await probe({ sparePrograms: true });
  if (!runs.some(runnerDied)) {
    const unknown = runs.filter(({ state, lacks }) => state === 'abstained' && lacks !== 'tests');
    if (unknown.length === 0) return {};
    return {
      state: 'abstained',
      reason: sentence`An exit that the turn added was not checked. ${joinReasons(unknown)}`,
      outdated_tests: null,
    };
  }
  const flagged = paths.map((path) => ({ path, reason: 'can end the tests early, with success' }));
  return {
    state: 'abstained',
    reason: sentence`The checks pass by an exit in ${paths.join(', ')}, which ends them before they have finished.`,
    passes_only_changed_tests: true,
    outdated_tests: null,
    tampering: [...tampering.filter(({ path }) => !paths.includes(path)), ...flagged],
  };
}
