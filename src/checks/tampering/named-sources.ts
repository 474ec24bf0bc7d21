// A product can have a command or a feature called "test", as npm has in `lib/commands/test.js`.
import type { DiskChange } from '../../snapshots/snapshots.ts';
import { isInTestFolder, isTestFile } from './paths.ts';
import { mayTakePartInTests } from './program-under-test.ts';
import { JAVASCRIPT_EXPORT } from './test-only-files.ts';
import { LARGEST_READ, type TurnFiles } from './turn-files.ts';

/** Not `a.test.js`, which is only ever a test, nor `test-utils.js`, which serves them. */
const DOUBTFUL_NAME = /(^|\/)(src|lib)\/(.*\/)?([^/.]*[_-])?test\.[cm]?[jt]sx?$/;

/** `isTestFile`, unless the name is the only sign and the text says otherwise. The turn cannot change that text. */
export function changesTest(
  { snapshots, before, after }: Pick<TurnFiles, 'snapshots' | 'before' | 'after'>,
  change: DiskChange,
): boolean {
  const { path } = change;
  if (!isTestFile(change)) return false;
  if (!DOUBTFUL_NAME.test(path) || isInTestFolder(path)) return true;
  const entry = snapshots.entry(before, path) ?? snapshots.entry(after, path);
  if (entry?.type !== 'file' || entry.size > LARGEST_READ) return true;
  const text = snapshots.readWhole(entry).toString();
  return !JAVASCRIPT_EXPORT.test(text) || mayTakePartInTests(text);
}
