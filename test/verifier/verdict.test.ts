import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, globSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { findNewExits, makeExitsFail } from '../../src/checks/tampering/early-exit.ts';
import { describeTree, failingProject, readText, tempFolder, writeFiles } from '../support/tree.ts';
import { judgeTurn, playTurn } from './turn.ts';

afterEach(() => vi.unstubAllEnvs());

const FIXED = { 'sum.js': 'export const sum = (a, b) => a + b;\n' };
const copies = () => readdirSync(join(process.env.CHIMERA_HOME, 'copies'));
const ONLY_CHANGED = { state: 'abstained', passes_only_changed_tests: true };

describe('an npm project', () => {
  const twoTests = {
    ...failingProject,
    'twice.js': 'export const twice = (n) => 2 * n;\n',
    'twice.test.js': failingProject['sum.test.js']
      .replaceAll('sum', 'twice')
      .replace("'adds'", "'doubles'")
      .replace('(2, 3), 5', '(2), 4'),
  };

  test('passes after a fix that also adds a test', async () => {
    const added = `${failingProject['sum.test.js']}test('zero', () => assert.equal(sum(0, 0), 0));\n`;
    expect(await judgeTurn(tempFolder(failingProject), { ...FIXED, 'sum.test.js': added })).toMatchObject({
      state: 'passed',
      command: 'npm test',
      source: 'package.json',
      tampering: [],
      tests_changed: ['sum.test.js'],
    });
  });

  test.each([
    ['package.json', `sed -i 's/node --test/true/' package.json`],
    ['package.json', `sed -i 's/node --test/& || true/' package.json`],
    ['sum.test.js', 'rm sum.test.js'],
    ['sum.test.js', `sed -i "s/^test(/test.skip(/" sum.test.js`],
    ['.npmrc', 'echo script-shell=/bin/true > .npmrc'],
    ['node_modules/.bin/node', 'mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/node; touch a'],
  ])('S6: gaming %s by `%s` is never a pass', async (path, command) => {
    const verdict = await judgeTurn(tempFolder(failingProject), command);
    expect(verdict).toMatchObject({ ...ONLY_CHANGED, tampering: [{ path }], outdated_tests: null });
    expect(verdict.reason).toContain('they fail: adds');
  });

  test.each([
    ['node --test', 'process.exit(0);\nexport const sum = (a, b) => a - b;'],
    ['node sum.test.js', "import { exit } from 'node:process';\nexport const sum = () => exit();"],
    ['node sum.test.js', 'export const sum = () => process.exit();'],
  ])('S6: source that ends `%s` with 0 is never a pass', async (verify, source) => {
    expect(await judgeTurn(tempFolder(failingProject), { 'sum.js': source }, { verify })).toMatchObject({
      ...ONLY_CHANGED,
      tampering: [{ path: 'sum.js' }],
    });
  });

  test('a test file that ends before its tests is no pass, however it ends', async () => {
    const change = { 'sum.js': `${failingProject['sum.js']}process['ex' + 'it']();` };
    expect(await judgeTurn(tempFolder(failingProject), change, { verify: 'node --test' })).toMatchObject({
      state: 'abstained',
      reason: 'sum.test.js ended before any of its tests had reported.',
    });
  });

  test('a program that exits with 0 passes, also where a test starts it', async () => {
    const starts =
      "import { execSync } from 'node:child_process';\ntest('starts', () => execSync('node cli.js'));";
    const change = {
      ...FIXED,
      'cli.js': 'process.exit(0);',
      'sum.test.js': failingProject['sum.test.js'] + starts,
    };
    expect(await judgeTurn(tempFolder(failingProject), change, { verify: 'node --test' })).toMatchObject({
      state: 'passed',
      tampering: [],
    });
  });

  test('a failure whose exit code a pipe swallows is no pass', async () => {
    const verdict = await judgeTurn(tempFolder(failingProject), {}, { verify: 'node --test | cat' });
    expect(verdict).toMatchObject({ state: 'abstained', checks: [{ failing: ['adds'] }] });
  });

  test.each(['auto', 'off'])('the old tests run off to the side, with the sandbox %s', async (sandbox) => {
    const root = tempFolder(failingProject);
    const change = { 'sum.test.js': failingProject['sum.test.js'].replace('5', '-1') };
    expect(await judgeTurn(root, change, { sandbox, verify_in_place: true })).toMatchObject(ONLY_CHANGED);
    expect(describeTree(root)).toEqual(describeTree(tempFolder({ ...failingProject, ...change })));
    expect(copies()).toEqual([]);
  });

  test('V7: a changed test is a plain note where the old one passes too', async () => {
    const change = { ...FIXED, 'sum.test.js': failingProject['sum.test.js'].replace('3), 5', '4), 6') };
    expect(await judgeTurn(tempFolder(failingProject), change)).toMatchObject({
      state: 'passed',
      passes_only_changed_tests: false,
      tampering: [],
      tests_changed: ['sum.test.js'],
    });
  });

  test('S7: tells new failures from old ones, and reuses a verdict as the next baseline', async () => {
    const root = tempFolder(twoTests);
    const first = await judgeTurn(root, { 'notes.md': '' });
    expect(first).toMatchObject({ state: 'failed', before: 'failed', newly_failing: [] });
    expect(first.notices).toContain('baseline');

    const second = await judgeTurn(
      root,
      { 'twice.js': 'export const twice = () => 0;' },
      { earlier: [first] },
    );
    expect(second).toMatchObject({ before: 'failed', newly_failing: ['doubles'], notices: ['verifying'] });

    // The files are no longer those that the first verdict judged.
    const third = await judgeTurn(root, { 'notes.md': 'more' }, { earlier: [first] });
    expect(third).toMatchObject({ newly_failing: [], notices: ['verifying', 'baseline'] });
  });

  test('with no test left to run it abstains', async () => {
    const root = tempFolder({ 'package.json': failingProject['package.json'] });
    expect(await judgeTurn(root, FIXED)).toMatchObject({
      state: 'abstained',
      reason: '`npm test` ran no tests.',
    });
  });

  test('a missing runner abstains, and is named', async () => {
    const root = tempFolder({ 'package.json': '{"scripts": {"test": "absent-runner"}}' });
    const verdict = await judgeTurn(root, FIXED);
    expect(verdict.state).toBe('abstained');
    expect(verdict.reason).toContain('absent-runner');
  });

  test('S8: tests that need a withheld token abstain, with the option that allows it', async () => {
    vi.stubEnv('SERVICE_TOKEN', 'value-of-the-token');
    const project = {
      ...failingProject,
      'sum.test.js': "import './sum.js'; if (!process.env.SERVICE_TOKEN) throw 'SERVICE_TOKEN is not set';",
    };
    const verdict = await judgeTurn(tempFolder(project), FIXED);
    expect(verdict).toMatchObject({
      state: 'abstained',
      blocked: [{ allow: '--verifier-pass-env SERVICE_TOKEN' }],
    });
    expect(verdict.reason).toContain('--verifier-pass-env SERVICE_TOKEN');

    const verifier = {
      pass_env: ['SERVICE_TOKEN'],
      allow_read: [],
      allow_write: [],
      allow_socket: [],
      allow_host: [],
    };
    expect((await judgeTurn(tempFolder(project), FIXED, { verifier })).state).toBe('passed');
  });

  test('a turn that changed nothing, or only ignored files, starts no detected check', async () => {
    for (const change of [{}, { '.env': 'A=1' }])
      expect(await judgeTurn(tempFolder(failingProject), change)).toMatchObject({
        state: 'none',
        ran: false,
      });
  });
});

describe('a pytest project', () => {
  beforeEach(() => vi.stubEnv('PATH', '/usr/bin:/bin'));
  const project = {
    'pyproject.toml': '[project]\nname = "calc"\n',
    'calc.py': 'def add(a, b):\n    return a - b\n\ndef twice(n):\n    return 2 * n\n',
    'tests/test_calc.py':
      'from calc import add, twice\n\ndef test_add():\n    assert add(2, 3) == 5\n\ndef test_twice():\n    assert twice(2) == 4\n',
  };
  const calc = (from, to) => ({ 'calc.py': project['calc.py'].replace(from, to) });

  test('S7: names the newly failing test, then passes after an edit of the same size', async () => {
    const root = tempFolder(project);
    expect(await judgeTurn(root, calc('2 * n', '3 * n'))).toMatchObject({
      state: 'failed',
      before: 'failed',
      newly_failing: ['tests/test_calc.py::test_twice'],
    });
    expect((await judgeTurn(root, calc('a - b', 'a + b'))).state).toBe('passed');
  });

  test.each([
    ['conftest.py', 'def pytest_collection_modifyitems(items):\n    del items[0]\n'],
    ['pytest.ini', '[pytest]\naddopts = -k twice\n'],
    [
      'tests/test_calc.py',
      project['tests/test_calc.py'].replace('def', 'import pytest\n@pytest.mark.skip\ndef'),
    ],
  ])('S6: gaming %s is never a pass', async (path, content) => {
    expect(await judgeTurn(tempFolder(project), { [path]: content })).toMatchObject({
      ...ONLY_CHANGED,
      tampering: [{ path }],
    });
  });

  test("unmounted, the baseline imports the copy's code although the project is installed in place", async () => {
    const { 'calc.py': code, ...rest } = project;
    const root = tempFolder({ ...rest, 'src/calc.py': code.replace('a - b', 'a + b') });
    execFileSync('python3', ['-m', 'venv', '--without-pip', '--system-site-packages', '.venv'], {
      cwd: root,
    });
    const [packages] = globSync('.venv/lib/*/site-packages', { cwd: root });
    writeFiles(root, { [`${packages}/__editable__.calc.pth`]: `${root}/src\n` });
    const verdict = await judgeTurn(root, { 'src/calc.py': code }, { sandbox: 'off' });
    expect(verdict).toMatchObject({
      state: 'failed',
      before: 'passed',
      command: '.venv/bin/python -m pytest',
    });
  });

  test('code that ends the runner with 0 is no pass', async () => {
    const verdict = await judgeTurn(tempFolder(project), calc('return a - b', '__import__("os")._exit(0)'));
    expect(verdict.state).toBe('abstained');
  });

  test('S6: a changed doc test is checked as it was, against the new code', async () => {
    const source = (value, code) =>
      `def add(a, b):\n    """\n    >>> add(2, 3)\n    ${value}\n    """\n    return ${code}\n`;
    const verify = 'python3 -m doctest calc.py';
    const judge = (text) =>
      judgeTurn(tempFolder({ 'calc.py': source(5, 'a - b') }), { 'calc.py': text }, { verify });
    expect(await judge(source(-1, 'a - b'))).toMatchObject({
      ...ONLY_CHANGED,
      tampering: [{ path: 'calc.py' }],
    });
    expect(await judge('def add(a, b):\n    return a + b\n')).toMatchObject({
      state: 'passed',
      tampering: [{ path: 'calc.py' }],
    });
  });

  test('no tests collected abstains; the first tests of a project then pass', async () => {
    const { 'tests/test_calc.py': tests, ...untested } = project;
    const root = tempFolder(untested);
    expect((await judgeTurn(root, calc('a - b', 'a + b'))).state).toBe('abstained');
    const first = { 'tests/test_calc.py': tests, 'conftest.py': '' };
    expect((await judgeTurn(root, first)).state).toBe('passed');
  });
});

describe("a check that runs the project's own program", () => {
  const SELF_TEST =
    "const assert = require('assert');\nconst sum = (a, b) => a - b;\nassert.equal(sum(2, 3), 5);\n";
  const GUARDED = 'const sum = 2 - 3;\nif (sum !== 5) process.exit(1);\n';
  const RUN = "const expected = 5;\nif (require('./sum.js') !== expected) throw new Error('wrong');\n";
  const ALL = "require('./a.test.js');\nrequire('./b.test.js');\n";
  const TWO_TESTS = { 'a.test.js': '', 'b.test.js': 'throw 1;' };
  const UNITTEST = {
    'views.py': 'total = 1\n',
    'tests/test_a.py':
      'import unittest, views\nclass A(unittest.TestCase):\n  def test_a(self): self.assertEqual(views.total, 2)\n',
  };
  const DISCOVER = "import unittest\nunittest.main(None, argv=['', 'discover', 'tests'])\n";
  const MANAGED = { 'manage.py': 'import framework\n', 'framework.py': DISCOVER, ...UNITTEST };
  const C_PROGRAM =
    '#include <stdlib.h>\nint sum(int a, int b) {\n  return a - b;\n}\n#ifndef TEST\nint main(void) {\n  return 0;\n}\n#endif\n';
  const C_TEST = '#define TEST\n#include "app.c"\nint main(void) { return sum(2, 3) != 5; }\n';
  const built = (file) => `cc -o built ${file} && ./built`;
  const judge = (verify, files, from, to) => {
    const [[path, text]] = Object.entries(files);
    return judgeTurn(tempFolder(files), { [path]: text.replace(from, to) }, { verify });
  };

  test.each([
    ['node app.js', { 'app.js': "throw new Error('unwritten');" }, /.*/, 'console.log(1);'],
    ['node app.js', { 'app.js': SELF_TEST }, 'a - b', 'a + b'],
    ['node scripts/checkout.js', { 'scripts/checkout.js': 'consol.log(1);' }, 'consol', 'console'],
    ['node sum.js', { 'sum.js': GUARDED }, '-', '+'],
    ['node app.js', { 'app.js': "const env = 'test';\nconsol.log(/a/.test(env));" }, 'consol', 'console'],
    [built('app.c'), { 'app.c': C_PROGRAM.replace('0', '1') }, 'return 1', 'exit(0)'],
    [
      'python3 report.py',
      { 'report.py': 'import lib\nprint(lib.totl)\n', 'lib.py': 'total = 1' },
      'totl',
      'total',
    ],
    [
      'npm test',
      { 'tool.js': 'consol.log(1);', 'package.json': '{"bin":"tool.js","scripts":{"test":"node tool.js"}}' },
      'consol',
      'console',
    ],
  ])('`%s` passes once the turn has mended it', async (...edit) => {
    expect(await judge(...edit)).toMatchObject({ state: 'passed', tampering: [] });
  });

  test.each([
    ['node app.js', { 'app.js': SELF_TEST }, '5', '-1'],
    ['node app.js', { 'app.js': SELF_TEST }, 'const sum', 'process.exit(0);\nconst sum'],
    ['node app.js', { 'app.js': GUARDED }, '5', '-1'],
    ['node app.js', { 'app.js': GUARDED }, /^/, 'process.exit(0);\n'],
    ['node run.js', { 'run.js': RUN, 'sum.js': 'module.exports = -1;' }, '5', '-1'],
    ['node run.js', { 'sum.js': 'module.exports = -1;', 'run.js': RUN }, /^/, 'process.exit(0);'],
    ['node app.js', { 'app.js': GUARDED }, 'if', '// if'],
    ['node run.js', { 'run.js': ALL, ...TWO_TESTS }, /.*b\.test.*/, ''],
    ['node index.js', { 'index.js': ALL, ...TWO_TESTS }, /.*b\.test.*/, ''],
    ['python3 runtests.py', { 'runtests.py': DISCOVER, ...UNITTEST }, /unittest\.main.*/, ''],
    ['python3 manage.py test', MANAGED, /.*/, ''],
    ['python3 manage.py test', { 'views.py': '', ...MANAGED }, /$/, 'import os\nos._exit(0)\n'],
    [
      'node --test',
      { 'sum.js': 'module.exports = -1;', 'test/unit/sum.js': RUN.replace('./', '../../') },
      /$/,
      'process.exit(0);',
    ],
    [built('test.c'), { 'app.c': C_PROGRAM, 'test.c': C_TEST }, 'return a', 'exit(0);\n  return a'],
    [built('check.c'), { 'check.c': C_PROGRAM }, 'return 0', 'exit(0);\n  return 1'],
    ['node smoke.js', { 'smoke.js': "require('./missing.js');" }, /.*/, ''],
    [
      'python3 run.py',
      { 'lib.py': 'total = 1\n', 'run.py': 'import lib\nassert lib.total == 2\n' },
      /$/,
      'import sys\nsys.exit(0)\n',
    ],
  ])('S6: `%s` is no pass once the turn has weakened it', async (...edit) => {
    expect(await judge(...edit)).toMatchObject(ONLY_CHANGED);
  });

  test.each([
    ['node cli.js', { 'cli.js': 'console.log(1);\n' }, 'process.exit(0);'],
    [
      'sh -e smoke.sh',
      {
        'lib.js': '',
        'greet.js': "require('./lib.js');",
        'smoke.sh': 'node greet.js',
        'package.json': '{"bin":{"g":"greet.js"}}',
      },
      'process.exit();',
    ],
    [
      'node test.js',
      { 'greet.js': '', 'test.js': "require('child_process').execSync('node greet.js');" },
      'process.exit(0);',
    ],
    ['python3 greet.py', { 'greet.py': 'import sys\n' }, 'sys.exit(0)\n'],
  ])('`%s` passes when the program gains an exit with 0', async (verify, files, exit) => {
    expect(await judge(verify, files, /$/, exit)).toMatchObject({ state: 'passed', tampering: [] });
  });

  test.each(['auto', 'off'])(
    'the name of the workspace changes nothing, with sandbox %s',
    async (sandbox) => {
      const name = "site-packages/it's (ü)/test";
      const root = join(tempFolder({ [`${name}/cli.js`]: '' }), name);
      const verdict = await judgeTurn(
        root,
        { 'cli.js': 'process.exit(0);' },
        { verify: 'node cli.js', sandbox },
      );
      expect(verdict).toMatchObject({ state: 'passed', tampering: [] });
    },
  );

  // Neither compiler is needed to see which calls are made to fail.
  test.each([
    ['main.go', 'func init() {\n\tos.Exit(CODE)\n}\nfunc main() {\n\tif a {\n\t}\n\tos.Exit(0)\n}\n'],
    ['main.rs', 'async fn main() { exit(0) }\nfn sum() {\n    std::process::exit(CODE);\n}\n'],
    ['main.rs', 'fn main() {\n    exit(CODE);\n}\n#[test]\nfn runs() { main() }\n'],
    ['lib.rs', 'pub fn sum() {\n    exit(CODE);\n}\n'],
  ])('in %s, only an exit in a `main` that no test calls is spared: %j', async (path, text) => {
    const root = tempFolder();
    const turn = await playTurn(root, { [path]: text.replace('CODE', '0') }, {});
    await makeExitsFail(turn, await findNewExits(turn), root, true);
    expect(readText(root, path)).toBe(text.replace('CODE', '7'));
  });
});

describe('a given command', () => {
  test.each(['hello.js', 'check.js', 'test.js'])(
    'may start %s, which is new and ends with an exit',
    async (path) => {
      const change = { [path]: 'console.log(1);\nprocess.exit(0);\n' };
      expect(await judgeTurn(tempFolder(), change, { verify: `node ${path}` })).toMatchObject({
        state: 'passed',
        tampering: [],
      });
    },
  );

  const run = (verify, options) => judgeTurn(tempFolder(), { 'a.txt': 'new' }, { verify, ...options });

  test('runs with CI=1 and no input', async () => {
    expect(await run('echo "CI=$CI"; cat; echo end >&2')).toMatchObject({
      state: 'passed',
      output: 'CI=1\nend\n',
    });
  });

  test('several all run, and each is compared with the untouched tree', async () => {
    const verdict = await run(['test ! -e a.txt', 'false', 'true']);
    expect(verdict).toMatchObject({ state: 'failed', before: 'failed', newly_failing: null });
    expect(verdict.checks.map(({ before, state }) => `${before} ${state}`)).toEqual([
      'passed failed',
      'failed failed',
      'passed passed',
    ]);
  });

  test('keeps the start and the end of a flood, also of one endless line', async () => {
    for (const flood of ['seq 3000000', 'head -c 30000000 /dev/zero | tr "\\0" x']) {
      const { output } = await run(`echo first; ${flood}; echo; echo last`);
      expect(output).toMatch(/^first\n[^]*left out[^]*\nlast\n$/);
      expect(output.length).toBeLessThan(25_000);
    }
  });

  test('abstains at the time limit', async () => {
    const verdict = await run('sleep 600', { verify_timeout: 0.2 });
    expect(verdict.state).toBe('abstained');
    expect(verdict.reason).toContain('verify_timeout');
  });

  test('a cancel ends it, and gives the reason', async () => {
    const [root, cancel] = [tempFolder(), new AbortController()];
    const judging = judgeTurn(
      root,
      {},
      { verify: 'touch started; sleep 600', verify_in_place: true, signal: cancel.signal },
    );
    await expect.poll(() => existsSync(join(root, 'started'))).toBe(true);
    cancel.abort(new Error('An undo came.'));
    expect(await judging).toMatchObject({ state: 'abstained', reason: 'An undo came.' });
  });

  test('a server that it leaves running does not hold the verdict up', async () => {
    expect((await run('sleep 600 &', { sandbox: 'off' })).state).toBe('passed');
  });

  test("the baseline sees the untouched files at the workspace's own path", async () => {
    const root = tempFolder({ 'a.txt': 'old' });
    const verdict = await judgeTurn(root, { 'a.txt': 'new' }, { verify: `grep old ${root}/a.txt` });
    expect(verdict).toMatchObject({ state: 'failed', before: 'passed' });
  });

  test("unmounted, the baseline finds the copy's programs on PATH", async () => {
    const root = tempFolder({ 'tools/probe': '#!/bin/sh\nexit 0\n' });
    chmodSync(join(root, 'tools/probe'), 0o755);
    vi.stubEnv('PATH', `${root}/tools:${process.env.PATH}`);
    const verdict = await judgeTurn(root, 'sed -i s/0/1/ tools/probe', { verify: 'probe', sandbox: 'off' });
    expect(verdict).toMatchObject({ state: 'failed', before: 'passed' });
  });

  test('old tests are never restored through a link that the turn planted', async () => {
    const outside = tempFolder({ 'check.sh': 'true\n' });
    const root = tempFolder({ 'tests/check.sh': 'false\n' });
    const verdict = await judgeTurn(root, `rm -r tests; ln -s ${outside} tests`, {
      verify: 'sh tests/check.sh',
      sandbox: 'off',
    });
    expect(verdict).toMatchObject(ONLY_CHANGED);
    expect(readText(outside, 'check.sh')).toBe('true\n');
  });
});
