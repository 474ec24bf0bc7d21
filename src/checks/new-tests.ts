import { posix } from 'node:path';
import type { NewTest } from '../contract/verdict.ts';
import { narrowing } from './narrow.ts';
import type { CheckRun } from './run-checks.ts';
import { runAside } from './side-run.ts';
import { type DeclaredTest, isReportedAs, skipsIn } from './tampering/declared-tests.ts';
import type { TestChanges } from './tampering/find.ts';
import { restoreTests } from './tampering/restore.ts';
import type { VerifyInput } from './verify.ts';

/** More would not fit on a command line, or be the whole suite. */
const MOST_TRIED = 200;

export const untried = ({ tests }: TestChanges): NewTest[] =>
  tests.added.map(({ name }) => ({ name, before: null }));

/** Runs the files of the turn's new tests on the code from before it. A test that fails there shows what the turn did. */
export async function tryNewTests(input: VerifyInput, changes: TestChanges): Promise<NewTest[]> {
  const { added } = changes.tests;
  const left = new Set(added.length > MOST_TRIED ? [] : added);
  const groups = [];
  // The innermost package comes first.
  for (const check of input.checks.list.toSorted((a, b) => b.folder.length - a.folder.length)) {
    const narrow = left.size > 0 && (await narrowing(input, check));
    const tests = narrow ? [...left].filter((test) => narrow.runs(test.path) && left.delete(test)) : [];
    if (narrow && tests.length > 0)
      groups.push({ tests, check: { ...check, command: narrow.toFilesOf(tests) } });
  }
  if (groups.length === 0) return untried(changes);

  input.notice({ code: 'new_tests', message: 'Checking whether the new tests fail without the change' });
  const checks = { ...input.checks, list: groups.map(({ check }) => check) };
  const backwards = { ...input, before: input.after, after: input.before };
  // This is evidence beside the verdict, which stands without it.
  const runs = await runAside({ ...input, checks }, input.before, (copy) =>
    restoreTests(backwards, changes, copy),
  ).catch(() => []);
  const results = new Map(
    groups.flatMap(({ tests }, index) =>
      tests.map((test) => [test, resultOf(test, tests, runs[index])] as const),
    ),
  );
  return added.map((test) => ({ name: test.name, before: results.get(test) ?? null }));
}

function resultOf(
  test: DeclaredTest,
  together: DeclaredTest[],
  run: CheckRun | undefined,
): NewTest['before'] {
  const failing = run?.state === 'failed' ? (run.failing ?? []) : [];
  const isOwnFile = (name: string) => `/${name}`.endsWith(`/${posix.basename(test.path)}`);
  // Jest does not say in that line which file did not load, and Go names the package that did not build.
  const unloaded = failing.some(
    (name) => name === 'Test suite failed to run' || (test.path.endsWith('.go') && !name.startsWith('Test')),
  );
  if (failing.some((name) => isReportedAs(test, name) || isOwnFile(name))) return 'failed';
  if (unloaded) return together.every(({ path }) => path === test.path) ? 'failed' : null;
  const ran = run?.state === 'passed' || (failing.length > 0 && (run!.counts?.passed ?? 0) > 0);
  return ran && skipsIn(test.text) === 0 ? 'passed' : null;
}
