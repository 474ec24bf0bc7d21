import { narrowing } from './narrow.ts';
import type { ChosenChecks } from './pin.ts';
import type { CheckRun } from './run-checks.ts';
import type { VerifyInput } from './verify.ts';

/** So many failures are no accident. */
const MOST_RETRIED = 10;

const passedIn = ({ state, failing }: CheckRun, names: string[]) =>
  names.filter((name) => state === 'passed' || (state === 'failed' && failing?.includes(name) === false));

/**
 * Runs each check's failing tests alone. Passing alone is also what a test does that another one breaks, so the whole
 * check then runs again, and that run counts. Flaky are the tests that failed the first time only.
 */
export async function retryFailures(
  input: VerifyInput,
  first: CheckRun[],
  run: (list: ChosenChecks['list']) => Promise<CheckRun[]>,
) {
  const runs = [...first];
  const flaky: string[] = [];
  for (const [index, check] of input.checks.list.entries()) {
    const { state, failing } = first[index]!;
    if (state !== 'failed' || !failing || failing.length > MOST_RETRIED) continue;
    const command = (await narrowing(input, check))?.toNames(failing);
    if (!command) continue;
    const [retry] = await run([{ ...check, command }]);
    // To `node --test`, a file with none of the named tests is one that reported nothing.
    const alone = retry!.lacks === 'report' && !retry!.failing ? failing : passedIn(retry!, failing);
    if (alone.length === 0) continue;
    input.notice({ code: 'flaky', message: 'A test that failed passes alone; running the check again' });
    const [again] = await run([check]);
    if (again!.state === 'abstained') continue;
    flaky.push(...passedIn(again!, alone));
    runs[index] = again!;
  }
  return { runs, flaky };
}
