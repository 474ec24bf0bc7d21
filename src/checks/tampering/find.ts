import { posix } from 'node:path';
import type { PathReason } from '../../contract/error.ts';
import type { DiskChange } from '../../snapshots/snapshots.ts';
import { calledScripts, programsIn } from '../reach.ts';
import { DISRUPTS } from './additions.ts';
import { lostDocTests, runsDocTests } from './doc-tests.ts';
import { judgeInstalled } from './installed.ts';
import { editsOwnProgram, isNewProgram } from './own-programs.ts';
import { installedPackage, isBuildOutput, isCache, isCode, isTestFile } from './paths.ts';
import { runnerSettings } from './runner-settings.ts';
import { TEST_ATTRIBUTE } from './rust.ts';
import { holdsOnlyTests, isScript } from './test-content.ts';
import { judgeInlineTests, judgeTestEdit } from './test-edits.ts';
import { inCheckedFolders, readBoth, readText, type TurnFiles } from './turn-files.ts';

export interface Tampering {
  flagged: PathReason[];
  /** All that goes back for the check against the old tests. New tests go too: they may need the new settings. */
  reverted: DiskChange[];
  /** Those of them that hold the turn's work as well as tests, and go back only in part. */
  mixed: Set<string>;
}

/** Finds where a turn changed existing tests, or how tests run. */
export async function findTampering(turn: TurnFiles): Promise<Tampering> {
  const flagged: PathReason[] = [];
  const reverted: DiskChange[] = [];
  const mixed = new Set<string>();
  const changes = turn.changes.filter(({ path }) => !isCache(path));
  const byPackage = Map.groupBy(changes, ({ path }) => installedPackage(path)?.root);

  for (const [root, group] of byPackage) {
    if (root === undefined) continue;
    const change = group.find(({ kind }) => kind !== 'added') ?? group[0]!;
    const reason = await judgeInstalled(turn, change);
    if (!reason) continue;
    flagged.push({ path: change.path, reason });
    for (const member of group) reverted.push(member);
  }
  for (const change of byPackage.get(undefined) ?? []) {
    if (change.ignored && isBuildOutput(change.path)) continue;
    const whole = (await judgeSettings(turn, change)) ?? (await judgeTest(turn, change));
    const reason = whole ?? (await judgeTestsInSource(turn, change));
    if (reason && (!whole || posix.basename(change.path) === 'package.json')) mixed.add(change.path);
    if (reason) flagged.push({ path: change.path, reason });
    if (reason || isTestFile(change)) reverted.push(change);
  }
  return { flagged: flagged.sort((a, b) => (a.path < b.path ? -1 : 1)), reverted, mixed };
}

async function judgeSettings(turn: TurnFiles, { path }: DiskChange) {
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
  const [before, after] = (await readBoth(turn, path)).map((text) =>
    text === null ? '' : extract(text, words),
  );
  const unreadable = turn.snapshots.entry(turn.after, path) && (await readText(turn, 'after', path)) === null;
  return before !== after || unreadable ? 'changed how the checks run' : null;
}

async function judgeTest(turn: TurnFiles, change: DiskChange) {
  const { path, kind, ignored, binary } = change;
  let isTest = isTestFile(change);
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
  const what = !isTest
    ? 'a script that the checks run'
    : isCode(path)
      ? 'a test file'
      : 'a snapshot or fixture';
  if (kind === 'deleted') return `deleted ${what}`;
  const [before, after] = await readBoth(turn, path);
  if (before === null || after === null || binary) return `replaced ${what}`;
  const reason = await judgeTestEdit(path, before, after);
  return reason && (isTest ? reason : `changed ${what}`);
}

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

async function judgeSource(turn: TurnFiles, { path, kind, moved }: DiskChange) {
  if (kind === 'deleted' || moved || !isCode(path)) return null;
  const [before, after] = await readBoth(turn, path);
  const patches = (text: string | null) => REPLACES_ASSERTIONS.test(text ?? '');
  // A project's own `assert` is its own business.
  const usesRunner = /['"](node:)?assert(\/strict)?['"]|\bunittest\b|\bglobal(This)?\./.test(after ?? '');
  return usesRunner && patches(after) && !patches(before) ? 'replaces what the tests check with' : null;
}

/** Python's tests share a process, so a new one can patch, or stand in for, the code that old ones import. */
async function judgeNewTest(turn: TurnFiles, path: string) {
  const text = (await readText(turn, 'after', path)) ?? '';
  if (DISRUPTS.test(text)) return 'can keep other tests from running';
  if (!path.endsWith('.py')) return null;
  if (/^(\w+(\.\w+)+\s*=[^=]|sys\.modules\b|setattr\()/m.test(text))
    return 'patches code that other tests use';
  const name = posix.basename(path.replace(/(\/__init__)?\.py$/, ''));
  const modules = ['', 'src'].flatMap((root) =>
    [name, `${name}.py`].flatMap((file) => inCheckedFolders(turn, posix.join(root, file))),
  );
  const hidden = modules.find(
    (module) => !path.startsWith(module) && turn.snapshots.entry(turn.before, module),
  );
  return hidden && !/^tests?$/.test(name) ? `can stand in for ${hidden}` : null;
}

async function judgeTestsInSource(turn: TurnFiles, change: DiskChange) {
  const { path, kind, ignored } = change;
  if (kind === 'added' || isTestFile(change) || !/\.(rs|py)$/.test(path)) return null;
  const [before, after] = await readBoth(turn, path);
  if (before === null) return null;
  const inline = path.endsWith('.rs') && TEST_ATTRIBUTE.test(before);
  const reason = inline ? await judgeInlineTests(path, before, after ?? '') : null;
  if (reason || ignored || lostDocTests(path, before, after ?? '').length === 0) return reason;
  return (await runsDocTests(turn, path)) ? 'changed or removed a doc test' : null;
}
