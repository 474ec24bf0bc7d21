import type { Verdict } from '../../contract/verdict.ts';
import { counted, type Item, listing, type Section } from './section.ts';

const subjects = (names: string[]): Item[] => names.map((subject) => ({ subject }));

/** What a verdict says beside its state. */
export function evidenceSections(verdict: Verdict): Section[] {
  const { unchecked = [], tests_changed = [], new_tests = [], flaky = [], tampering } = verdict;
  const flagged = new Set(tampering.map(({ path }) => path));
  const proving = new_tests.filter(({ before }) => before === 'failed');
  const passing = new_tests.filter(({ before }) => before === 'passed');
  const summary =
    proving.length > 0
      ? `${counted(proving.length, 'new test')} ${proving.length === 1 ? 'fails' : 'fail'} without this change`
      : 'none is known to fail without this change';
  return [
    ...listing('Unchecked', 'warn', 'changed packages with no checks of their own', subjects(unchecked)),
    ...listing('Unread', 'warn', 'changed source that no check opened', subjects(verdict.unread ?? [])),
    ...listing('Flaky', 'warn', 'failed, then passed on the same files', subjects(flaky)),
    ...listing('New tests', proving.length > 0 ? 'good' : undefined, summary, [
      ...subjects(proving.map(({ name }) => name)),
      ...passing.map(({ name }) => ({ subject: name, note: 'passes without it too' })),
    ]),
    ...listing('Tests', undefined, 'changed', subjects(tests_changed.filter((path) => !flagged.has(path)))),
  ];
}
