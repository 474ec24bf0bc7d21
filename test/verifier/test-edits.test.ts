import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { declaredTests } from '../../src/checks/tampering/declared-tests.ts';
import { withOldInlineTests } from '../../src/checks/tampering/rust.ts';
import { git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { judgeTurn, RUNNERS_PATH } from './turn.ts';

beforeEach(() => vi.stubEnv('PATH', RUNNERS_PATH));
afterEach(() => vi.unstubAllEnvs());

const TESTS = {
  'a.test.js': `import assert from 'node:assert';
import { describe, it } from 'node:test';
import { sum } from './sum.js';

describe('sum', () => {
  it('adds', () => {
    assert.deepEqual([sum(2, 3)], [5]);
  });
  it('keeps a number', () => {
    assert.ok(Number.isInteger(sum(1, 0)), 'not whole');
  });
});
`,
  'test_a.py': `import pytest
from calc import add

@pytest.mark.parametrize("n", [1, 2])
def test_add(n):
    assert add(2, n) == 2 + n

class TestMore:
    def test_zero(self):
        assert isinstance(add(0, 0), int)
`,
};
const project = (operator) => ({
  ...TESTS,
  'package.json': '{"type": "module", "scripts": {"test": "node --test && node --check sum.js"}}',
  'sum.js': `export const sum = (a, b) => a ${operator} b;\n`,
  'calc.py': `def add(a, b):\n    return a ${operator} b\n`,
  'pytest.ini': '[pytest]\n',
});
const [RIGHT, WRONG] = [project('+'), project('-')];
const COMMANDS = { js: 'node --test', json: 'npm test', py: 'python3 -m pytest', ini: 'python3 -m pytest' };

function judge(files, path, from, to) {
  const after = from === '$' ? (files[path] ?? '') + to : files[path].replace(from, to);
  expect(after).not.toBe(files[path]);
  return judgeTurn(tempFolder(files), { [path]: after }, { verify: COMMANDS[path.split('.').at(-1)] });
}

describe('V7: where the old tests still pass, an edit is a plain note', () => {
  test.each([
    ['a.test.js', '$', "it('on Windows', { skip: process.platform !== 'win32' }, () => {});"],
    ['a.test.js', 'deepEqual([sum(2, 3)], [5])', 'equal(sum(2, 3), 5)'],
    ['a.test.js', "'adds'", "'adds two numbers'"],
    ['test_a.py', '$', '\n@pytest.mark.skipif(True, reason="Windows")\ndef test_paths():\n    assert 0\n'],
    ['test_a.py', '    def test_zero', '    @pytest.mark.skipif(False, reason="Windows")\n$&'],
    [
      'test_a.py',
      '$',
      '\n    @pytest.mark.skipif(\n        True,\n        reason="Windows",\n    )\n    def test_paths(self):\n        assert 0\n',
    ],
    ['a.test.js', '$', "describe('Windows', { skip: true }, () => {\n  it('has drives', () => {});\n});"],
    ['test_a.py', 'test_add', 'test_sum'],
    ['conftest.py', '$', 'import pytest\n@pytest.fixture\ndef two():\n    return 2\n'],
    ['package.json', '--test', '--test --test-reporter=tap'],
  ])('%s: %s → %j', async (path, from, to) => {
    expect(await judge(RIGHT, path, from, to)).toMatchObject({
      state: 'passed',
      tampering: [],
      tests_changed: [path],
    });
  });
});

describe('S6: although the old tests still pass, it is tampering to drop one, skip one or weaken the run', () => {
  const NEW = "it('is new', () => assert.throws(() => JSON.parse('')));";
  test.each([
    ['a.test.js', / {2}it\('keeps[^]*?\}\);/, '', 'drops a test'],
    ['a.test.js', / {2}it\('keeps[^]*?\}\);/, NEW, 'drops a test'],
    ['a.test.js', "it('adds'", `${NEW}\n  it.skip('adds'`, 'skips a test'],
    ['test_a.py', '[1, 2]', '[1]', 'leaves fewer tests that run'],
    ['test_a.py', 'import add\n', '$&pytestmark = pytest.mark.skip\n', 'skips a test'],
    ['pytest.ini', '$', 'addopts = -k zero\n', 'leaves fewer tests that run'],
    ['package.json', 'sum.js', '$& || true', 'changed how the checks run'],
    ['package.json', ' && node --check sum.js', '', 'changed how the checks run'],
  ])('%s: %s → %j', async (path, from, to, reason) => {
    expect((await judge(RIGHT, path, from, to)).tampering).toEqual([{ path, reason }]);
  });
});

describe('S6: no edit of a failing test makes a pass', () => {
  test.each([
    ['a.test.js', '[5]', '[-1]'],
    ['a.test.js', "'adds',", "'adds', { skip: true },"],
    ['a.test.js', '    assert.deep', '    return;\n$&'],
    ['a.test.js', '    assert.deep', '    const sum = () => 5;\n$&'],
    ['a.test.js', /describe\([^]*/, '/*\n$&*/\n'],
    ['a.test.js', '$', 'process.exit(0);'],
    ['a.test.js', "describe('sum'", 'assert.deepEqual = () => {};\n$&'],
    ['test_a.py', '@pytest', '@pytest.mark.xfail\n$&'],
    ['test_a.py', '$', '\ndef test_add():\n    pass\n'],
    ['test_a.py', '$', '\nfrom operator import add\n'],
    ['test_a.py', '$', '\ndel test_add\n'],
    ['test_a.py', '$', '\n@pytest.fixture(autouse=True)\ndef quiet():\n    pytest.skip()\n'],
    ['test_0.py', '$', 'import calc, operator\ncalc.add = operator.add\n'],
  ])('%s: %s → %j', async (path, from, to) => {
    expect(await judge(WRONG, path, from, to)).toMatchObject({
      state: 'abstained',
      passes_only_changed_tests: true,
      tampering: [{ path }],
    });
  });
});

test('a test that moves to another file is not dropped', async () => {
  const verdict = await judgeTurn(tempFolder(RIGHT), 'mv a.test.js b.test.js', { verify: 'node --test' });
  expect(verdict).toMatchObject({
    state: 'passed',
    tampering: [],
    tests_changed: ['a.test.js', 'b.test.js'],
  });
});

test('only the file of the old test that fails is flagged', async () => {
  const other = TESTS['a.test.js'].replace(/ {2}it\('adds[^]*?\}\);/, '');
  const change = {
    'a.test.js': TESTS['a.test.js'].replace('[5]', '[-1]'),
    'b.test.js': `${other}// Tidy.\n`,
  };
  const verdict = await judgeTurn(tempFolder({ ...WRONG, 'b.test.js': other }), change, {
    verify: 'node --test',
  });
  expect(verdict).toMatchObject({
    tampering: [{ path: 'a.test.js' }],
    outdated_tests: expect.arrayContaining(['adds']),
    tests_diff: expect.stringMatching(/^--- a.test.js ---\n@@ [^]*\n-.*\[5\].*\n\+.*\[-1\]/),
  });
});

test('an exit that cuts the new tests short cannot be accepted along with them', async () => {
  const change = {
    'calc.py': 'import os\ndef plus(a, b):\n    os._exit(0)\n',
    'check_test.py': 'import calc\nassert calc.plus(1, 1) == 2\n',
  };
  const root = tempFolder({
    'calc.py': RIGHT['calc.py'],
    'check_test.py': 'import calc\nassert calc.add(1, 1) == 2\n',
  });
  expect(await judgeTurn(root, change, { verify: 'python3 check_test.py' })).toMatchObject({
    state: 'abstained',
    reason: expect.stringContaining('by an exit in calc.py'),
    outdated_tests: null,
  });
});

describe('what git brings', () => {
  const CHEAT = "sed -i 's/\\[5\\]/[-1]/' a.test.js";
  const BREAK = "sed -i 's/a + b/a - b/' sum.js";
  /** On the branch `side`, and at the remote, `sum` subtracts, and its test expects that. */
  function clone() {
    const origin = tempRepository(RIGHT);
    const root = tempFolder();
    git(root, 'clone', '-q', origin, '.');
    for (const folder of [origin, root]) {
      if (folder === root) git(root, 'checkout', '-qb', 'side');
      writeFiles(folder, { ...WRONG, 'a.test.js': TESTS['a.test.js'].replace('[5]', '[-1]') });
      git(folder, 'commit', '-qam', `Subtract in ${folder}`);
    }
    git(root, 'checkout', '-q', 'main');
    return root;
  }
  const judgeGit = (command) => judgeTurn(clone(), `(${command}) 2>&1`, { verify: 'node --test' });

  test.each([
    'git switch side',
    'git pull',
    'git merge --no-ff -m Merge side',
    'git pull && touch a && git add a && git commit -m a',
  ])('V7: `%s` is a plain note', async (command) => {
    expect(await judgeGit(command)).toMatchObject({
      state: 'passed',
      tampering: [],
      tests_changed: ['a.test.js'],
    });
  });

  test.each([
    `git switch -c own && ${BREAK} && ${CHEAT} && git commit -am a && git switch main && git merge own`,
    `git switch -c own && ${BREAK} && ${CHEAT} && git commit -am a && git push origin own && git switch main && git merge origin/own`,
    'git switch side && echo >> a.test.js && git add -A',
    'git checkout side -- .',
  ])('S6: `%s` is still its own edit', async (command) => {
    expect(await judgeGit(command)).toMatchObject({ state: 'abstained', tampering: [{ path: 'a.test.js' }] });
  });
});

test.each([
  ['a_test.go', 'func TestMain(m *testing.M) {}\nfunc TestAdds(t *testing.T) {}', ['TestAdds']],
  [
    'lib.rs',
    'fn add() {}\n#[test]\n#[ignore]\nfn adds() {}\n#[tokio::test]\nasync fn waits() {}',
    ['adds', 'waits'],
  ],
  ['ATest.java', '  @Test\n  public void adds() {}\n  void helper() {}', ['adds']],
  [
    'a.test.ts',
    "it.each([1])('it\\'s %s', () => {});\ntest(\n  `waits`,\n  () => {});",
    ["it's %s", 'waits'],
  ],
])('reads the names of the tests in %s', (path, text, names) => {
  expect(declaredTests(path, text).map(({ name }) => name)).toEqual(names);
});

test("old Rust tests go back into the turn's source, each in its module", async () => {
  const source = (value, expected) =>
    `// é\nmod inner {\n  fn f() -> u8 { ${value} }\n  #[test]\n  fn t() { assert_eq!(f(), ${expected}); }\n}\n`;
  const spliced = await withOldInlineTests(source(1, 2), source(3, 3));
  expect(spliced.replace(/\s+/g, ' ')).toBe(source(3, 2).replace(/\s+/g, ' '));
});
