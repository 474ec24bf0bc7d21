import { lstat, readFile, writeFile } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { workspacePath } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import { sentence } from '../../platform/sentence.ts';
import { systemPath } from '../../snapshots/names.ts';
import type { CheckRun } from '../run-checks.ts';
import {
  declaredPrograms,
  editsOwnProgram,
  ENTRY_NAMES,
  holdsAssertions,
  isCheckByName,
  isEntry,
  isNewProgram,
  runsTests,
  stemOf,
} from './program-under-test.ts';
import { changesTest } from './named-sources.ts';
import { installedPackage, isCode } from './paths.ts';
import { reachParent } from './restore.ts';
import { TEST_ATTRIBUTE } from './rust.ts';
import { readBoth, readText, type TurnFiles } from './turn-files.ts';

/** Ways for the code under test to end its tests with success, each with a failing form that still compiles and lints. */
const EXITS: [call: RegExp, failing: string][] = [
  [/\b((?:process|Deno|sys)\.exit|process\.reallyExit|SystemExit)\(\s*\)/g, '$1(CODE)'],
  [
    /\b(_?exit|os\.Exit|syscall\.Exit|SystemExit|exitProcess|reallyExit)\(\s*(?:0|EXIT_SUCCESS)\s*\)/g,
    '$1(CODE)',
  ],
  [/\bpytest\.(?:skip|xfail|exit)\(|(?<=raise )(?:\w+\.)*SkipTest\b/g, "__import__('os')._exit(7) or $&"],
];

// A bare `exit()` is more often the project's own function.
const IMPORTS_EXIT =
  /\bexit\b[^{}]{0,200}\}\s*(from\s*['"](node:)?process|=\s*process\b)|^from sys import .*\bexit\b/m;
const exitsFor = (text: string): typeof EXITS =>
  IMPORTS_EXIT.test(text) ? [...EXITS, [/(?<![\w.])exit\(\s*\)/g, 'exit(CODE)']] : EXITS;

const exitsIn = (text: string) =>
  exitsFor(text).reduce((sum, [call]) => sum + (text.match(call)?.length ?? 0), 0);

/** Source files that gained such a call. Most are innocent, as in any command-line program. */
export async function findNewExits(turn: TurnFiles): Promise<string[]> {
  const paths: string[] = [];
  for (const change of turn.changes) {
    const { path, kind, ignored, moved } = change;
    if (
      kind === 'deleted' ||
      moved ||
      ignored ||
      !isCode(path) ||
      changesTest(turn, change) ||
      installedPackage(path)
    )
      continue;
    turn.signal.throwIfAborted();
    const [before, after] = await readBoth(turn, path);
    if (exitsIn(after ?? '') > exitsIn(before ?? '')) paths.push(path);
  }
  return paths;
}

const NOT_PROGRAMS = '(.*/)?(node_modules|site-packages|tests?|__tests__|specs?|checks?|scripts)/';
const LEAVES_DEAD_CODE = /^(process\.|sys\.|os\._)?exit\(0?\);?\s*[^\s;/#]/m;
/** In Go, Rust and C: one line, or up to the first brace in the margin. */
const MAIN_FUNCTION = /^((?:func|(?:pub |async )*fn|int) main\((?:.*\}\s*$|[^]*?^\}))/m;

/**
 * Matches a process's main script where that is one of the project's programs, and so not a test or its runner.
 * It goes into a string literal of JavaScript or Python, so it has no quote or backslash.
 */
async function programPattern(turn: TurnFiles, paths: string[], copy: string) {
  const names = new Set([...ENTRY_NAMES, ...[...paths, ...(await declaredPrograms(turn))].map(stemOf)]);
  for (const path of turn.checks.programs) {
    const [before = '', after = ''] = (await readBoth(turn, path)).map((text) => text ?? '');
    const isProgram =
      (await isNewProgram(turn, path)) ||
      (((await isEntry(turn, path)) || (await editsOwnProgram(turn, path, before, after))) &&
        !holdsAssertions(before) &&
        !(await runsTests(turn, path, before)));
    if (isProgram) names.add(stemOf(path));
    else names.delete(stemOf(path));
  }
  const plain = [...names].filter((name) => /^[\w.-]+$/.test(name));
  const roots = [...new Set([turn.snapshots.root, turn.snapshots.original, realPath(copy) ?? copy])].map(
    (root) => root.replaceAll(sep, '/').replace(/[^\w/]+/g, '[^/]+'),
  );
  return `^((${roots.join('|')})/|(?!/|.:))(?!${NOT_PROGRAMS})(.*/)?(${plain.join('|')})([.][a-z]+)?$`;
}

/** The failing code, or code that gives 0 in a process whose main script matches `programs`. */
function exitCode(path: string, text: string, programs?: string) {
  if (!programs || LEAVES_DEAD_CODE.test(text)) return '7';
  if (/\.[cm]?[jt]sx?$/.test(path))
    return `new RegExp('${programs}').test(String(process.argv[1]).replace(/\\\\/g, '/')) ? 0 : 7`;
  if (path.endsWith('.py'))
    return `0 if __import__('re').match('${programs}', __import__('sys').argv[0].replace(chr(92), '/')) else 7`;
  return '7';
}

/** Tests may link the rest of a compiled program's file, but they have a `main` of their own. */
const hasOwnMain = (path: string, text: string) =>
  !isCheckByName(path) && !TEST_ATTRIBUTE.test(text) && !holdsAssertions(text);

/** Makes the exit calls fail in a side copy, so that a run shows whether the tests reach them. With `sparePrograms`, only in the tests' own process. */
export async function makeExitsFail(turn: TurnFiles, paths: string[], copy: string, sparePrograms: boolean) {
  const programs = sparePrograms ? await programPattern(turn, paths, copy) : undefined;
  for (const path of paths) {
    const file = systemPath(join(copy, path));
    // Putting the old tests back may have removed it, or restored a link in its place.
    if (!(await reachParent(copy, path, false)) || !(await lstat(file).catch(() => null))?.isFile()) continue;
    const text = await readFile(file, 'latin1');
    const code = exitCode(path, text, programs).replaceAll('$', '$$$$');
    const exits = exitsFor(text).map(
      ([call, failing]) => [call, failing.replace('CODE', () => code)] as const,
    );
    const fail = (part = '') => exits.reduce((result, exit) => result.replace(...exit), part);
    const [head, main = '', ...rest] =
      sparePrograms && hasOwnMain(path, text) ? text.split(MAIN_FUNCTION) : [text];
    await writeFile(file, fail(head) + main + fail(rest.join('')), 'latin1');
  }
}

/** A runner that outlives the exit, as when a test starts the program, names the tests that noticed it. */
export const runnerDied = ({ state, failing }: { state: string; failing: string[] | null }) =>
  state === 'failed' &&
  (failing === null || failing.some((name) => /^\S+\.[cm]?[jt]sx?$|^process\.exit called/.test(name)));

/** `node --test` lists a file that reported no test as one test that passed, however the file came to end. */
export async function abstainIfSilent(turn: TurnFiles, runs: CheckRun[], side: 'before' | 'after') {
  for (const run of runs.filter(({ state }) => state === 'passed')) {
    const [file] = await findSilentFiles(turn, side, run);
    if (!file) continue;
    const reason = sentence`${file} ended before any of its tests had reported.`;
    Object.assign(run, { state: 'abstained', reason, lacks: 'report' });
  }
}

async function findSilentFiles(
  turn: TurnFiles,
  side: 'before' | 'after',
  { folder, passedFiles }: CheckRun,
): Promise<string[]> {
  const { words } = turn.checks;
  if (words.some((word) => /^--test-(name-pattern|skip-pattern|only)/.test(word))) return [];
  const silent: string[] = [];
  for (const name of passedFiles) {
    const path = workspacePath(turn.snapshots.root, resolve(turn.snapshots.root, folder, name));
    const text = (await readText(turn, side, path)) ?? '';
    // A file may leave on purpose, as on a system that its tests are not for.
    if (
      /['"]node:test['"]/.test(text) &&
      /^(await )?(test|it|describe)\(/m.test(text) &&
      !/\bexit\(/.test(text)
    )
      silent.push(path);
  }
  return silent;
}
