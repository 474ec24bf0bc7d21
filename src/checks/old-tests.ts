import type { Verdict } from '../contract/verdict.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import { Excerpt, firstFew } from '../platform/text/clip.ts';
import { hunkText } from '../platform/text/unified-patch.ts';
import { type CheckRun, joinOutput, joinReasons } from './run-checks.ts';
import { runAside } from './side-run.ts';
import { abstainIfSilent } from './tampering/early-exit.ts';
import type { TestChanges } from './tampering/find.ts';
import { judgeTestChanges } from './tampering/judge.ts';
import { restoreTests } from './tampering/restore.ts';
import { readBoth, type TurnFiles } from './tampering/turn-files.ts';
import { overallState } from './verdict.ts';
import type { VerifyInput } from './verify.ts';

const MOST_NAMED = 5;
const MOST_DIFFS = 20;

/** Runs the tests and settings from before the turn on its code, and gives what that changes in the verdict. */
export async function judgeByOldTests(
  input: VerifyInput,
  changes: TestChanges,
  today: CheckRun[],
  stateToday: Verdict['state'],
): Promise<Partial<Verdict>> {
  input.notice({ code: 'old_tests', message: 'The turn changed tests; checking against them as they were' });
  const old = await runAside(input, input.after, (folder) => restoreTests(input, changes, folder));
  await abstainIfSilent(input, old, 'before');
  const { tampering, weakensRun } = judgeTestChanges(changes, { today, old });
  // A check that had no tests before the turn had nothing to weaken.
  const telling = old.filter(({ lacks }) => lacks !== 'tests');
  const state = overallState(telling);
  if (state === 'passed') return { tampering };

  const names = telling.flatMap(({ failing }) => failing ?? []);
  const listed = firstFew(names, MOST_NAMED);
  const outdated = state === 'failed' && stateToday === 'passed' && !weakensRun;
  return {
    state: 'abstained',
    reason:
      state === 'failed'
        ? whyOldFail(listed, outdated)
        : sentence`The turn changed the tests or how they run, and the old ones gave no result. ${joinReasons(telling)}`,
    output: `${joinOutput(today)}\n--- With the tests as they were before the turn ---\n${joinOutput(old)}`,
    tests_diff: await diffOf(input, tampering.slice(0, MOST_DIFFS)),
    tampering,
    outdated_tests: outdated ? names : null,
    // Where no run found its tool, neither set of tests has passed.
    passes_only_changed_tests: state === 'failed' || stateToday === 'passed',
  };
}

function whyOldFail(names: string, outdated: boolean) {
  if (outdated)
    return joinSentences(
      "Today's tests pass.",
      names ? sentence`These old ones no longer hold: ${names}.` : 'The old ones no longer hold.',
    );
  return names
    ? sentence`The turn changed the tests or how they run. As they were before it, they fail: ${names}.`
    : 'The turn changed the tests or how they run. As they were before it, they fail.';
}

async function diffOf(turn: TurnFiles, files: { path: string }[]) {
  const excerpt = new Excerpt();
  for (const { path } of files.filter((file) => !isSecretFile(file.path))) {
    const [before = '', after = ''] = (await readBoth(turn, path)).map((text) => text ?? '');
    if ((before + after).includes('\0')) continue;
    excerpt.add(`--- ${path} ---\n${hunkText(before, after)}`);
  }
  return excerpt.text;
}
