// A check can run the project's own program, as `node app.js` does. Editing that program is the work, not tampering.
import { posix } from 'node:path';
import { parsePackageJson } from '../manifest.ts';
import { calledScripts, startedBy, toldToTest } from '../called-scripts.ts';
import { isTestFile } from './paths.ts';
import { readText, type TurnFiles } from './turn-files.ts';

export const ENTRY_NAMES = ['app', 'main', 'index', 'cli', 'server', '__main__'];
const CHECKING_NAME =
  /(^|[/._-])(check(s|er)?|verif(y|ier)|validat(e|ion)|smoke|lint|probe|grader?|evals?|bench|repro|sanity|ci|qa)(?![a-z])/;
const TOOL_FOLDER = /(^|\/)(scripts?|tools?)\//;
const ASSERTION = /^(?!\s*(import|from)\b|.*\brequire\().*\b(assert|expect\(|(test|it)\(\s*['"`])/m;
/** The lines of a condition under which the program fails. They are whole, so that one made a comment differs. */
const GUARD =
  /^(?=.*\b(if|unless)\b).*(\n.*){0,2}?\b(throw|raise|die|abort|exitCode|exit[( ](?!\)|0)).*|^(?=.*\|\|).*\bexit\b.*/gm;
/** A line that loads, lists or starts tests. */
const LOADS_TESTS =
  /^(?=[ \t]*(from|import)\b|.*\b(require|import|readdir|glob|listdir|spawn|exec|fork|run|call|system)\w*[( ]).*(?<![a-z\d])((unit|py|doc|vi)?tests?|mocha|jest|\w+[._]spec)(?![a-z\d(])/m;
const JUDGES = /\b(throw|raise|die|abort|exitCode|exit[( ](?!\)|0))/;
const USES_RUNNER = /\b(t|test|it|describe|suite)(\.\w+)*\(|\.should\b|\b(assert|chai)\b/;
const REACHES_OUT = /['"]\.\.?\/|child_process|subprocess|\b(readFile\w*|open|fetch|system|exec)\(|^from \./m;

export const isCheckByName = (path: string) =>
  CHECKING_NAME.test(path) || isTestFile({ path, ignored: false });

export const stemOf = (path: string) => posix.parse(path).name;

/** Whether a file is the project's program, by its name or because its package declares it. */
export async function isEntry(turn: TurnFiles, path: string) {
  if (isCheckByName(path) || TOOL_FOLDER.test(path)) return false;
  if (ENTRY_NAMES.includes(stemOf(path))) return true;
  return (await declaredPrograms(turn)).includes(path);
}

const manifestOf = (turn: TurnFiles, folder: string) =>
  readText(turn, 'before', posix.join(folder, 'package.json'));

export async function declaredPrograms(turn: TurnFiles) {
  const byFolder = turn.checks.folders.map(async (folder) => {
    const { main, bin, scripts } = parsePackageJson(await manifestOf(turn, folder)) ?? {};
    const bins = typeof bin === 'object' ? Object.values(bin ?? {}) : [bin];
    return [main, ...bins, ...startedBy(String(scripts?.start ?? ''))]
      .filter((path) => typeof path === 'string')
      .map((path) => posix.join(folder, path));
  });
  return (await Promise.all(byFolder)).flat();
}

/** Whether `pick` finds the file in the checks' commands, or in the package scripts that they call. */
async function isCalled(turn: TurnFiles, path: string, pick: (text: string) => string[]) {
  for (const { command, folder } of turn.checks.list) {
    const scripts = calledScripts((await manifestOf(turn, folder)) ?? '', turn.checks.words);
    const text = [command, ...scripts.map(([, script]) => String(script))].join('\n');
    if (pick(text).some((program) => posix.join(folder, program) === path)) return true;
  }
  return false;
}

/** A new file that the checks start in a process of its own had nothing to weaken, and can disturb no other test. */
export const isNewProgram = async (turn: TurnFiles, path: string) =>
  turn.checks.programs.includes(path) &&
  !turn.snapshots.entry(turn.before, path) &&
  isCalled(turn, path, startedBy);

/** Whether a file runs tests, which makes it a test runner whatever its name. */
export const runsTests = async (turn: TurnFiles, path: string, text: string) =>
  LOADS_TESTS.test(text) || isCalled(turn, path, toldToTest);

export const holdsAssertions = (text: string) => ASSERTION.test(text);

/** Whether code can fail on purpose, or touches a test runner. */
export const mayTakePartInTests = (text: string) =>
  [ASSERTION, JUDGES, LOADS_TESTS, USES_RUNNER].some((sign) => sign.test(text));

const guardsIn = (text: string) => new Set(text.match(GUARD)?.map((guard) => guard.replace(/^\s+/gm, '')));

/** Whether the turn edited a program that the checks run, and left all by which that program checks itself. */
export async function editsOwnProgram(turn: TurnFiles, path: string, before: string, after: string) {
  if (!(await isEntry(turn, path)) && !isNamedProgram(turn, path, before)) return false;
  const assertions = before.search(ASSERTION);
  if (assertions >= 0) return after.trimEnd().endsWith(`\n${before.slice(assertions).trimEnd()}`);
  return !(await runsTests(turn, path, before)) && guardsIn(before).isSubsetOf(guardsIn(after));
}

/** Under any other name, it must be named in the check itself, and be unable to judge other code. */
function isNamedProgram(turn: TurnFiles, path: string, text: string) {
  const named = turn.checks.list.some(({ command, folder }) =>
    startedBy(command).some((program) => posix.join(folder, program) === path),
  );
  if (!named || isCheckByName(path) || !/\.([cm]?[jt]s|py|rb|php)$/.test(path)) return false;
  const importsNeighbour = text
    .matchAll(/^\s*(?:from|import) (\w+)/gm)
    .some(([, name]) =>
      [name!, `${name}.py`].some((file) =>
        turn.snapshots.entry(turn.before, posix.join(posix.dirname(path), file)),
      ),
    );
  const judges = ASSERTION.test(text) || JUDGES.test(text);
  return !judges || !(REACHES_OUT.test(text) || importsNeighbour);
}
