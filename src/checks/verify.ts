import type { Notice } from '../contract/event.ts';
import type { Blocked } from '../contract/sandbox.ts';
import type { Verdict } from '../contract/verdict.ts';
import { errorMessage } from '../platform/errors.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import type { Settings } from '../platform/settings.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import { explainBlocked } from '../sandbox/blocked.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import type { ChildOptions } from '../sandbox/spawn.ts';
import { chooseBackend } from '../sandbox/confinement/probe.ts';
import { withSideCopy } from '../checkouts/copies/copies.ts';
import { repointedVariables } from '../checkouts/copies/repoint.ts';
import { type Baseline, type EarlierVerdict, newlyFailing, reusableBaseline } from './baseline.ts';
import { chooseChecks, type PinnedChecks } from './pin.ts';
import { judgeCoverage } from './coverage.ts';
import { type CheckRun, joinReasons, runChecks } from './run-checks.ts';
import { findNewExits, findSilentFiles, makeExitsFail, runnerDied } from './tampering/early-exit.ts';
import { findTampering, type Tampering } from './tampering/find.ts';
import { restoreTests } from './tampering/restore.ts';
import type { TurnFiles } from './tampering/turn-files.ts';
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
  /** For the checks that run in the workspace itself. */
  onLog?: ChildOptions['onLog'];
}

type VerifyInput = VerifyRequest & TurnFiles;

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
    const checks = await chooseChecks(request);
    const input = { ...request, checks };
    verdict = { ...verdict, ...describeChoice(input) };
    const tampering = await findTampering(input);
    verdict.tampering = tampering.flagged;
    if (verdict.reason) return { verdict, ran, blocked };

    signal.throwIfAborted();
    input.notice({ code: 'verifying', message: sentence`Running ${verdict.command}` });
    ran = true;
    const runs = await runChecks(checks, policy, {
      seconds: settings.verify_timeout,
      signal,
      onLog: input.onLog,
    });
    await abstainIfSilent(input, runs, 'after');
    blocked = runs.flatMap((run) => abstainIfBlocked(run, policy));
    verdict = { ...verdict, ...summarize(input, runs, await findBaseline(input, runs)) };

    const nothingFailed = runs.every(({ state, lacks }) => state === 'passed' || lacks);
    if (nothingFailed && tampering.flagged.length > 0)
      verdict = { ...verdict, ...(await judgeByOldTests(input, tampering, runs)) };
    if (nothingFailed && !verdict.passes_only_changed_tests && runs.every(({ lacks }) => lacks !== 'tool'))
      verdict = { ...verdict, ...(await judgeNewExits(input, tampering)) };
  } catch (error) {
    verdict = {
      ...verdict,
      state: 'abstained',
      reason: errorMessage(signal.aborted ? signal.reason : error),
    };
  }
  return { verdict, ran, blocked };
}

function describeChoice({ checks, changes, pinned, always }: VerifyInput): Partial<Verdict> {
  const { list, folder, touched } = checks;
  if (list.length === 0) {
    const unchecked = touched.map(({ path }) => path).filter((path) => path !== '.');
    const reason =
      unchecked.length > 0
        ? sentence`No checks were found for ${unchecked.join(', ')}. Name one with \`--verify CMD\`.`
        : 'No checks were found. Name one with `--verify CMD`.';
    return { reason, unchecked };
  }
  const runs = always || pinned.requested || changes.some(({ ignored }) => !ignored);
  const whyNot = changes.length === 0 ? 'The turn changed no file.' : 'The turn changed only ignored files.';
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
  if (blocked.length === 0) return [];
  const reason = joinSentences(
    ...blocked.map((block) => sentence`${block.reason} To allow it: ${block.allow}`),
  );
  Object.assign(run, { state: 'abstained', reason, failing: null, lacks: undefined });
  return blocked;
}

async function abstainIfSilent(input: VerifyInput, runs: CheckRun[], side: 'before' | 'after') {
  for (const run of runs.filter(({ state }) => state === 'passed')) {
    const [file] = await findSilentFiles(input, side, run);
    const reason = sentence`${file} ended before any of its tests had reported.`;
    if (file) Object.assign(run, { state: 'abstained', reason, lacks: 'report' });
  }
}

function summarize(input: VerifyInput, runs: CheckRun[], baseline: Baseline | null): Partial<Verdict> {
  const { state, reason, unchecked } = judgeCoverage(input.checks, runs);
  return {
    state,
    output: joinOutput(runs),
    reason,
    unchecked,
    before: baseline && overallState(baseline),
    newly_failing: state === 'failed' && baseline ? newlyFailing(runs, baseline) : null,
    checks: runs.map(({ command, state, failing }, index) => {
      return { command, state, before: baseline?.[index]?.state ?? null, failing };
    }),
  };
}

/** Readers show the end of the output, so what did not pass goes last. */
const joinOutput = (runs: CheckRun[]) =>
  runs.length === 1
    ? runs[0]!.output
    : runs
        .toSorted((a, b) => Number(b.state === 'passed') - Number(a.state === 'passed'))
        .map(({ command, output }) => `$ ${command}\n${output}`)
        .join('\n');

// The rounds of `--fix` share their pinned checks and their untouched tree.
const baselines = new WeakMap<PinnedChecks, { commands: string; baseline: Baseline }>();

/** Only a failure is worth a run of its own on the untouched tree. */
async function findBaseline(input: VerifyInput, runs: CheckRun[]): Promise<Baseline | null> {
  const { checks, snapshots, before, changes, earlier, signal } = input;
  if (changes.length === 0) return runs;
  const commands = runs.map(({ command }) => command).join('\n');
  const last = baselines.get(input.pinned);
  const known =
    last?.commands === commands ? last.baseline : await reusableBaseline(snapshots, before, checks, earlier);
  if (known || overallState(runs) !== 'failed') return known;
  input.notice({ code: 'baseline', message: 'Checking whether the untouched tree fails too' });
  try {
    const baseline = await runAside(input, before);
    signal.throwIfAborted();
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

async function judgeByOldTests(input: VerifyInput, tampering: Tampering, runs: CheckRun[]) {
  input.notice({ code: 'old_tests', message: 'The turn changed tests; checking against them as they were' });
  const old = await runAside(input, input.after, (folder) => restoreTests(input, tampering, folder));
  input.signal.throwIfAborted();
  await abstainIfSilent(input, old, 'before');
  // A check that had no tests before the turn had nothing to weaken.
  const telling = old.filter(({ lacks }) => lacks !== 'tests');
  const state = overallState(telling);
  if (state === 'passed') return {};
  const output = `${joinOutput(runs)}\n--- With the tests as they were before the turn ---\n${joinOutput(old)}`;
  const names = telling.flatMap(({ failing }) => failing ?? []);
  const which = names.length > 0 ? `: ${names.slice(0, 5).join(', ')}${names.length > 5 ? ', …' : ''}` : '';
  const reason =
    state === 'failed'
      ? `The turn changed the tests or how they run. As they were before it, they fail${which}.`
      : `The turn changed the tests or how they run, and the old ones gave no result. ${joinReasons(telling)}`;
  // Where no run found its tool, neither set of tests has passed.
  const passes_only_changed_tests = state === 'failed' || overallState(runs) === 'passed';
  return { state: 'abstained' as const, reason, output, passes_only_changed_tests };
}

/** Code that exits with 0 in the runner's own process leaves tests unrun, and looks like a pass. */
async function judgeNewExits(input: VerifyInput, tampering: Tampering): Promise<Partial<Verdict>> {
  const paths = await findNewExits(input);
  if (paths.length === 0) return {};
  input.notice({ code: 'new_exits', message: 'The turn added an exit; checking that it cuts no test short' });
  const probe = ({ sparePrograms }: { sparePrograms: boolean }) =>
    runAside(input, input.after, async (folder) => {
      if (tampering.flagged.length > 0) await restoreTests(input, tampering, folder);
      await makeExitsFail(input, paths, folder, sparePrograms);
    });
  let runs = await probe({ sparePrograms: false });
  // A check that starts the program and names no tests fails in the same way as a runner that died.
  if (runs.some(runnerDied)) runs = await probe({ sparePrograms: true });
  input.signal.throwIfAborted();
  if (!runs.some(runnerDied)) {
    const unknown = runs.filter(({ state, lacks }) => state === 'abstained' && lacks !== 'tests');
    if (unknown.length === 0) return {};
    return {
      state: 'abstained',
      reason: sentence`An exit that the turn added was not checked. ${joinReasons(unknown)}`,
    };
  }
  const flagged = paths.map((path) => ({ path, reason: 'can end the tests early, with success' }));
  return {
    state: 'abstained',
    reason: sentence`The checks pass by an exit in ${paths.join(', ')}, which ends them before they have finished.`,
    passes_only_changed_tests: true,
    tampering: [...tampering.flagged.filter(({ path }) => !paths.includes(path)), ...flagged],
  };
}

async function runAside(
  input: VerifyInput,
  snapshot: SnapshotId,
  prepare?: (folder: string) => Promise<void>,
) {
  const { checks, snapshots, policy, settings, signal } = input;
  const mounted = (await chooseBackend(policy.sandbox, policy.workspace))?.name === 'bubblewrap';
  return withSideCopy(snapshots, snapshot, { mounted }, async (copy) => {
    await prepare?.(copy);
    const env = mounted ? {} : repointedVariables(snapshots.root, copy);
    return runChecks(checks, { ...policy, copy }, { seconds: settings.verify_timeout, signal, env });
  });
}
