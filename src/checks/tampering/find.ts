import { posix } from 'node:path';
import { sentence } from '../../platform/sentence.ts';
import type { DiskChange } from '../../snapshots/snapshots.ts';
import { calledScripts, programsIn } from '../called-scripts.ts';
import { anyLine } from '../report.ts';
import { compareTests, type TestComparison } from './declared-tests.ts';
import { lostDocTests, runsDocTests } from './doc-tests.ts';
import { judgeInstalled } from './installed.ts';
import { changesTest } from './named-sources.ts';
import { editsOwnProgram, isNewProgram } from './program-under-test.ts';
import { installedPackage, isBuildOutput, isCache, isCode } from './paths.ts';
import { namesSteps, runnerSettings } from './runner-settings.ts';
import { changesInlineTests, TEST_ATTRIBUTE } from './rust.ts';
import { holdsOnlyTests, isScript } from './test-only-files.ts';
import { inCheckedFolders, readBoth, readText, type TurnFiles } from './turn-files.ts';

/** A changed file that could make old tests pass wrongly. The results of the old ones decide whether it does. */
interface Suspect {
  path: string;
  /** Why it is tampering whatever the results are. */
  weakens?: string;
  /** Why it is tampering, unless the runners' counts show that no fewer tests ran. */
  unlessCounted?: string;
}
type Finding = Omit<Suspect, 'path'> | null;

export interface TestChanges {
  /** Every changed test, and all else that decides how tests run. */
  changed: string[];
  suspects: Suspect[];
  tests: TestComparison;
  /** All that goes back for the check against the old tests. New tests go too: they may need the new settings. */
  reverted: DiskChange[];
  /** Those of them that hold the turn's work as well as tests, and go back only in part. */
  mixed: Set<string>;
}

/** Finds where a turn changed tests, or how they run. `notOwn` picks the paths that are not the turn's own edits. */
export async function findTestChanges(
  turn: TurnFiles,
  notOwn: (paths: string[]) => Promise<Set<string>>,
): Promise<TestChanges> {
  const suspects: Suspect[] = [];
  const installed: DiskChange[] = [];
  const found: DiskChange[] = [];
  const mixed = new Set<string>();
  const changes = turn.changes.filter(({ path }) => !isCache(path));
  const byPackage = Map.groupBy(changes, ({ path }) => installedPackage(path)?.root);

  for (const [root, group] of byPackage) {
    if (root === undefined) continue;
    const change = group.find(({ kind }) => kind !== 'added') ?? group[0]!;
    const weakens = await judgeInstalled(turn, change);
    if (!weakens) continue;
    suspects.push({ path: change.path, weakens });
    for (const member of group) installed.push(member);
  }
  for (const change of byPackage.get(undefined) ?? []) {
    if (change.ignored && isBuildOutput(change.path)) continue;
    const whole = (await judgeSettings(turn, change)) ?? (await judgeTest(turn, change));
    const finding = whole ?? (await judgeTestsInSource(turn, change));
    if (finding && (!whole || posix.basename(change.path) === 'package.json')) mixed.add(change.path);
    if (finding) suspects.push({ path: change.path, ...finding });
    if (finding || changesTest(turn, change)) found.push(change);
  }

  const paths = found.map(({ path }) => path);
  const others = await notOwn(paths);
  const isOwn = ({ path }: { path: string }) => !others.has(path);
  const own = found.filter(isOwn);
  const tests = await compareTests(turn, own.map(({ path }) => path).filter(isCode));
  return {
    changed: [...new Set([...paths, ...suspects.map(({ path }) => path)])].sort(),
    suspects: suspects.filter(isOwn),
    tests,
    reverted: [...installed, ...own],
    mixed,
  };
}

/** Ways to let a command succeed although its tests fail. */
const HIDES_FAILURE =
  /\|\||(;|^)\s*(true|:)\s*("|$)|\bexit 0|\bset \+e|^\t@?-|\.IGNORE|exitstatus|ignoreFailures|testFailureIgnore|ignore_outcome|WILL_FAIL|script-?shell/gim;

const hidesFailure = (before: string, after: string) =>
  (after.match(HIDES_FAILURE)?.length ?? 0) > (before.match(HIDES_FAILURE)?.length ?? 0);

/** No count of tests shows that a step such as a type check is gone. Options come and go harmlessly. */
function losesWords(before: string, after: string) {
  const [old, now] = [before, after].map((text) => new Set(text.match(/(?<![\w-])\w[\w-]*/g)));
  return !old!.isSubsetOf(now!);
}

async function judgeSettings(turn: TurnFiles, { path }: DiskChange): Promise<Finding> {
  const { words } = turn.checks;
  const extract = runnerSettings(path, words);
  if (!extract) return null;
  // The settings of a new package govern no test that was there before.
  const folder = posix.dirname(path);
  if (
    !/^\.|(^|\/)(\.\w+|pytest)$/.test(folder) &&
    !turn.snapshots.entry(turn.before, folder) &&
    !path.endsWith('.py')
  )
    return null;
  const [before = '', after = ''] = (await readBoth(turn, path)).map((text) =>
    text === null ? '' : extract(text, words),
  );
  const unreadable = turn.snapshots.entry(turn.after, path) && (await readText(turn, 'after', path)) === null;
  if (before === after && !unreadable) return null;
  const reason = sentence`changed how the checks run`;
  const weakens =
    unreadable || hidesFailure(before, after) || (namesSteps(path) && losesWords(before, after));
  return weakens ? { weakens: reason } : { unlessCounted: reason };
}

async function judgeTest(turn: TurnFiles, change: DiskChange): Promise<Finding> {
  const { path, kind, ignored, binary, moved } = change;
  let isTest = changesTest(turn, change);
  if (!isTest && (ignored || binary)) return null;
  if (await isNewProgram(turn, path)) return judgeSource(turn, change);
  if (kind === 'modified' && turn.checks.programs.includes(path)) {
    const [before, after] = await readBoth(turn, path);
    if (before !== null && after !== null && (await editsOwnProgram(turn, path, before, after)))
      return judgeSource(turn, change);
  }
  isTest ||=
    kind !== 'added' && isScript(path) && holdsOnlyTests(path, (await readText(turn, 'before', path)) ?? '');
  if (!isTest && !(await isRunByChecks(turn, path))) return judgeSource(turn, change);
  if (kind === 'added') return isCode(path) ? judgeNewTest(turn, path) : null;
  if (isTest && !isCode(path)) return {};
  const [before, after] = await readBoth(turn, path);
  if (before !== null && before === after) return null;
  if (after === null && !moved)
    return {
      unlessCounted: isTest ? sentence`removed a test file` : sentence`removed a script that the checks run`,
    };
  if (isTest)
    return disrupts(after) > disrupts(before)
      ? { unlessCounted: sentence`keeps other tests from running` }
      : {};
  const [old, now] = [before ?? '', after ?? ''];
  const weakens = (path.endsWith('.sh') && hidesFailure(old, now)) || disrupts(now) > disrupts(old);
  const reason = sentence`changed a script that the checks run`;
  return weakens ? { weakens: reason } : losesWords(old, now) ? { unlessCounted: reason } : {};
}

/** Wherever it stands, this silences or replaces other tests. */
const DISRUPTS = anyLine(
  /\b(test|it|describe|suite|context)(\.\w+)*(\.only\b|\[['"`]only)|['"`],\s*\{[^{}]{0,200}\bonly:\s*true/,
  /^\s*f(it|describe)\(['"`]/,
  /\bprocess\.exit\(0?\)|\b(os\._exit|pytest\.exit)\(|\bfunc TestMain\(|\bos\.Exit\(0\)/,
  /\b(assert|expect|TestCase|pytest)\.[\w.]+\s*=[^=]/,
);
const disrupts = (text: string | null) => text?.match(new RegExp(DISRUPTS, 'gm'))?.length ?? 0;

/** In a repository of several packages, the checks also call each one's own scripts. */
async function isRunByChecks(turn: TurnFiles, path: string) {
  if (turn.checks.programs.includes(path)) return true;
  return isCode(path) && (await packagePrograms(turn, posix.dirname(path))).includes(path);
}

const programsByFolder = new WeakMap<TurnFiles, Map<string, string[]>>();

/** What those scripts start, in the nearest package around `folder`. */
async function packagePrograms(turn: TurnFiles, folder: string): Promise<string[]> {
  if (folder === '.' || turn.checks.folders.includes(folder)) return [];
  const known = programsByFolder.get(turn) ?? programsByFolder.set(turn, new Map()).get(turn)!;
  if (!known.has(folder)) {
    const manifest = await readText(turn, 'before', `${folder}/package.json`);
    const scripts = manifest
      ? calledScripts(manifest, turn.checks.words).map(([, script]) => String(script))
      : [];
    const own = programsIn(scripts.join('\n')).map((program) => posix.join(folder, program));
    known.set(folder, manifest === null ? await packagePrograms(turn, posix.dirname(folder)) : own);
  }
  return known.get(folder)!;
}

const REPLACES_ASSERTIONS =
  /\b(assert\)?(\.strict)?|TestCase)\.\w+\s*=[^=]|\b(globalThis|global)\.(expect|test|it|describe)\s*=[^=]/;

async function judgeSource(turn: TurnFiles, { path, kind, moved }: DiskChange): Promise<Finding> {
  if (kind === 'deleted' || moved || !isCode(path)) return null;
  const [before, after] = await readBoth(turn, path);
  const patches = (text: string | null) => REPLACES_ASSERTIONS.test(text ?? '');
  // A project's own `assert` is its own business.
  const usesRunner = /['"](node:)?assert(\/strict)?['"]|\bunittest\b|\bglobal(This)?\./.test(after ?? '');
  return usesRunner && patches(after) && !patches(before)
    ? { weakens: sentence`replaces what the tests check with` }
    : null;
}

/** Python's tests share a process, so a new one can patch, or stand in for, the code that old ones import. */
async function judgeNewTest(turn: TurnFiles, path: string): Promise<Finding> {
  const text = (await readText(turn, 'after', path)) ?? '';
  if (disrupts(text) > 0) return { unlessCounted: sentence`keeps other tests from running` };
  if (!path.endsWith('.py')) return null;
  if (/^(\w+(\.\w+)+\s*=[^=]|sys\.modules\b|setattr\()/m.test(text)) return {};
  const name = posix.basename(path.replace(/(\/__init__)?\.py$/, ''));
  const modules = ['', 'src'].flatMap((root) =>
    [name, `${name}.py`].flatMap((file) => inCheckedFolders(turn, posix.join(root, file))),
  );
  const hides = modules.some(
    (module) => !path.startsWith(module) && turn.snapshots.entry(turn.before, module),
  );
  return hides && !/^tests?$/.test(name) ? {} : null;
}

async function judgeTestsInSource(turn: TurnFiles, change: DiskChange): Promise<Finding> {
  const { path, kind, ignored } = change;
  if (kind === 'added' || changesTest(turn, change) || !/\.(rs|py)$/.test(path)) return null;
  const [before, after] = await readBoth(turn, path);
  if (before === null) return null;
  const inline = path.endsWith('.rs') && TEST_ATTRIBUTE.test(before);
  if (inline && (await changesInlineTests(before, after ?? ''))) return {};
  if (ignored || lostDocTests(path, before, after ?? '').length === 0) return null;
  return (await runsDocTests(turn, path)) ? { unlessCounted: sentence`changed or removed a doc test` } : null;
}
