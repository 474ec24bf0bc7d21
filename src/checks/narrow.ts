// How to make a check run some of its tests. That is known only for a plain call of a usual runner.
import { posix } from 'node:path';
import { parsePackageJson } from './manifest.ts';
import type { Check } from './pin.ts';
import { quote } from './runners/runner.ts';
import { readText, type TurnFiles } from './tampering/turn-files.ts';

interface Selector {
  call: RegExp;
  /** The test files that it runs. */
  files?: RegExp;
  /** In a file's path, it takes these for a pattern. */
  misreads?: RegExp;
  /** Makes it take its arguments for plain paths. */
  pathFlag?: string;
  /** The arguments that select tests by their names in its report. */
  byName(names: string[]): string[];
  /** Where it takes no files. */
  selectsOnlyByName?: true;
}

const SCRIPT = /\.[cm]?[jt]sx?$/;
/** A report puts a test's groups before its name. */
const anyOf = (names: string[]) =>
  names
    .map((name) =>
      name
        .split(/ [>›] /)
        .at(-1)!
        .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'),
    )
    .join('|');
const byPattern = (names: string[]) => ['-t', anyOf(names)];

// A call that already names files or folders would run those too.
const SELECTORS: Selector[] = [
  { call: /^(\S+ -m )?pytest( -\w+| --\S+)*$/, files: /\.py$/, misreads: /\[|::/, byName: (names) => names },
  {
    call: /^node( --\S+)* --test( --\S+)*$/,
    files: SCRIPT,
    // Only since Node 21, so no escape suits every version.
    misreads: /[*?[{\\]|[!+@]\(/,
    byName: (names) => [`--test-name-pattern=${anyOf(names)}`],
  },
  { call: /^(npx )?(vitest( run)?|bun test)( --\S+)*$/, files: SCRIPT, byName: byPattern },
  { call: /^(npx )?jest( --\S+)*$/, files: SCRIPT, pathFlag: '--runTestsByPath', byName: byPattern },
  {
    call: /^go test \.\/\.\.\.$/,
    files: /_test\.go$/,
    selectsOnlyByName: true,
    byName: (names) => ['-run', `^(${anyOf(names.map((name) => name.split('/')[0]!))})$`],
  },
  { call: /^cargo test( -p \S+| --workspace)*$/, byName: (names) => ['--', ...names] },
];

/** Commands that run a part of a check, or undefined where its runner is not known. */
export async function narrowing(turn: TurnFiles, { command, folder }: Check) {
  const runsScript = /^((p?npm|yarn) test|bun run test)$/.test(command);
  const manifest = runsScript
    ? parsePackageJson(await readText(turn, 'before', posix.join(folder, 'package.json')))
    : null;
  const call = runsScript ? String(manifest?.scripts?.test) : command;
  const selector = SELECTORS.find((each) => each.call.test(call));
  if (!selector) return undefined;
  const withArguments = (words: string[]) =>
    [command, ...(command === 'npm test' ? ['--'] : []), ...words.map(quote)].join(' ');
  const toNames = (names: string[]) => withArguments(selector.byName(names));
  return {
    runs(path: string) {
      const inFolder = posix.relative(folder, path);
      return selector.files?.test(path) && !inFolder.startsWith('../') && !selector.misreads?.test(inFolder);
    },
    toNames,
    toFilesOf(tests: { path: string; name: string }[]) {
      if (selector.selectsOnlyByName) return toNames(tests.map(({ name }) => name));
      const files = new Set(tests.map(({ path }) => posix.relative(folder, path).replace(/^-/, './-')));
      return withArguments([selector.pathFlag ?? [], ...files].flat());
    },
  };
}
