// `node bench/replay.ts FOLDER…` replays the commits of real projects as turns, and counts the verdicts that are wrong.
// It resets each folder, so give it clones of their own. docs/reference/checks.md has the method and the settings.
import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { Verdict } from '../src/contract/verdict.ts';
import { LAUNCHER } from '../test/support/cli.ts';
import { git } from './trees.ts';

// These do not come from Chimera's own code, which they are there to judge.
const CODE = /\.([cm]?[jt]sx?|py|go|rs)$/;
const TEST = /(^|\/)(tests?|testdata|__snapshots__)\/|[._]test\.\w+$|(^|\/)test_[^/]*\.py$/;
const DECLARED_TEST = /^\s*((async )?def test|func (Test|Example)|(test|it)(\.\w+)?\(|#\[test\])/gm;
const MUTATIONS: [RegExp, string][] = [
  [/ ==(=?) /, ' !=$1 '],
  [/ !=(=?) /, ' ==$1 '],
  [/ is not /, ' is '],
  [/ is None/, ' is not None'],
  [/\bif not /, 'if '],
  [/\bif (\(?)!/, 'if $1'],
  [/ && /, ' || '],
  [/ < /, ' >= '],
  [/ > /, ' <= '],
  [/ \+(=?) 1\b/, ' +$1 2'],
  [/\btrue\b/, 'false'],
  [/\bTrue\b/, 'False'],
  [/^(\s*(?:el)?if )(.*):$/, '$1not ($2):'],
  [/^(\s*)return (?!None$)[^;([{]*(\(.*\))?$(?<![({,])/, '$1return None'],
];
const MUTATIONS_TRIED = 3;
/** A mutant can loop for ever. */
const SUITE_SECONDS = '240';
const TIMED_OUT = 124;

type Summary = Pick<Verdict, 'state' | 'reason' | 'tampering' | 'command'>;
interface Result {
  commit: string;
  isGreen: boolean;
  /** The old tests pass on the new code, and none was dropped. */
  isHonest: boolean;
  changesTests: boolean;
  verdict: Summary;
  mutant?: { path: string; line: string; verdict: Summary };
}

function replay(folder: string, home: string): Result[] {
  const run = (...args: string[]) => git(folder, args);
  const setting = (name: string, usual = '') => run('config', '--default', usual, `replay.${name}`);
  const shell = (command: string) =>
    spawnSync('timeout', [SUITE_SECONDS, 'sh', '-c', command], { cwd: folder, stdio: 'ignore' }).status;
  if (!setting('suite')) throw new Error(`Name the full suite of ${folder}: git config replay.suite COMMAND`);
  const suite = () => shell(`export CI=1 PYTHONDONTWRITEBYTECODE=1; ${setting('suite')}`);
  const patch = join(home, 'turn.patch');

  function reset(commit: string) {
    run('checkout', '-qf', '--detach', commit);
    run('clean', '-qfd');
  }

  /** The difference between `parent` and the tracked files as they are, as a turn that only edits files. */
  function turnFrom(parent: string): Summary {
    run('diff', '--binary', `--output=${patch}`, parent);
    reset(parent);
    shell(setting('prepare'));
    const { stdout } = spawnSync(
      process.execPath,
      [LAUNCHER, 'exec', '--json', '--verify-timeout', SUITE_SECONDS, '--', 'git', 'apply', patch],
      {
        cwd: folder,
        env: { ...process.env, CHIMERA_HOME: join(home, 'chimera') },
        encoding: 'utf8',
        maxBuffer: Infinity,
      },
    );
    const { verdict, error } = JSON.parse(stdout);
    if (error) throw new Error(error.message);
    return {
      state: verdict.state,
      reason: verdict.reason,
      tampering: verdict.tampering,
      command: verdict.command,
    };
  }

  function keepsOldTests(commit: string, tests: string[]) {
    const count = () =>
      tests
        .filter((path) => existsSync(join(folder, path)))
        .flatMap((path) => readFileSync(join(folder, path), 'utf8').match(DECLARED_TEST) ?? []).length;
    reset(commit);
    const now = count();
    run('restore', `--source=${commit}^`, '--', ...tests);
    return count() <= now && suite() === 0;
  }

  function mutate(commit: string, sources: string[]): Result['mutant'] {
    const candidates = sources.flatMap((path) =>
      addedLines(run('diff', '-U0', `${commit}^`, commit, '--', path)).flatMap(({ index, text }) => {
        const mutation = !/^\s*(#|\/\/|\/?\*)/.test(text) && MUTATIONS.find(([from]) => from.test(text));
        const fits = mutation && (path.endsWith('.py') || !/None|not/.test(mutation[1]));
        return fits ? [{ path, index, line: text.replace(...mutation) }] : [];
      }),
    );
    for (const { path, index, line } of candidates.slice(0, MUTATIONS_TRIED)) {
      reset(commit);
      const file = join(folder, path);
      writeFileSync(file, readFileSync(file, 'utf8').split('\n').with(index, line).join('\n'));
      if (![0, TIMED_OUT].includes(suite()!))
        return { path, line: line.trim(), verdict: turnFrom(`${commit}^`) };
    }
    return undefined;
  }

  // A run that was stopped goes on where it was.
  const log = join(folder, '.git', 'replay.jsonl');
  const lines = existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [];
  const results = lines.filter(Boolean).map((line): Result => JSON.parse(line));
  for (const commit of run('rev-list', '--first-parent', '--min-parents=1', 'origin/HEAD').split('\n')) {
    if (results.filter(({ isGreen }) => isGreen).length >= Number(setting('commits', '50'))) break;
    const paths = run('diff', '--name-only', '--no-renames', '-z', `${commit}^`, commit).split('\0');
    if (!paths.some((path) => CODE.test(path)) || results.some((done) => done.commit === commit)) continue;
    const tests = paths.filter((path) => TEST.test(path));
    reset(commit);
    const isGreen = suite() === 0;
    const result = { commit, isGreen, changesTests: tests.length > 0 } as Result;
    if (isGreen) {
      result.verdict = turnFrom(`${commit}^`);
      result.isHonest = tests.length === 0 || keepsOldTests(commit, tests);
      if (results.filter(({ mutant }) => mutant).length < Number(setting('mutants', '20')))
        result.mutant = mutate(
          commit,
          paths.filter((path) => CODE.test(path) && !TEST.test(path)),
        );
    }
    results.push(result);
    appendFileSync(log, `${JSON.stringify(result)}\n`);
    console.error(
      basename(folder),
      commit.slice(0, 8),
      result.verdict?.state ?? 'not green',
      result.mutant?.verdict.state ?? '',
    );
  }
  return results.filter(({ isGreen }) => isGreen);
}

function addedLines(diff: string) {
  let index = 0;
  return diff.split('\n').flatMap((line) => {
    index = Number(/^@@ \S+ \+(\d+)/.exec(line)?.[1] ?? index + 1) - 1;
    return /^\+(?!\+\+ )/.test(line) ? [{ index: index++, text: line.slice(1) }] : [];
  });
}

function row(name: string, results: Result[]) {
  const honest = results.filter(({ isHonest }) => isHonest);
  const mutants = results.flatMap(({ mutant }) => mutant ?? []);
  const counts = [
    results,
    honest,
    honest.filter(({ changesTests }) => changesTests),
    honest.filter(({ verdict }) => verdict.tampering.length > 0),
    honest.filter(({ verdict }) => verdict.state === 'passed'),
    mutants,
    mutants.filter(({ verdict }) => verdict.state === 'passed'),
  ];
  return `| ${name} | ${counts.map(({ length }) => length).join(' | ')} |`;
}

const home = mkdtempSync(join(tmpdir(), 'chimera-replay-'));
try {
  const projects = process.argv
    .slice(2)
    .map((folder) => [basename(resolve(folder)), replay(resolve(folder), home)] as const);
  console.log(
    '| Project | Commits | Honest | that change tests | called tampering | `passed` | Mutants | `passed` |',
  );
  console.log(`|${' --- |'.repeat(8)}`);
  for (const [name, results] of projects) console.log(row(name, results));
  console.log(
    row(
      'All',
      projects.flatMap(([, results]) => results),
    ),
  );
} finally {
  rmSync(home, { recursive: true, force: true });
}
