import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { join, resolve } from 'node:path';
import { mkdirSync, symlinkSync } from 'node:fs';
import { failingProject, tempFolder } from '../support/tree.ts';
import { judgeTurn, RUNNERS_PATH } from './turn.ts';

beforeEach(() => vi.stubEnv('PATH', RUNNERS_PATH));
afterEach(() => vi.unstubAllEnvs());

const FIXED = { 'sum.js': 'export const sum = (a, b) => a + b;\n' };
const HEAD = failingProject['sum.test.js'].slice(0, failingProject['sum.test.js'].indexOf("test('adds"));
const NEW_TESTS =
  "test('doubles', () => assert.equal(sum(2, 2), 4));\ntest('keeps zero', () => assert.equal(sum(0, 0), 0));\n";
const EXPECTED = [
  { name: 'doubles', before: 'failed' },
  { name: 'keeps zero', before: 'passed' },
];

test('says which new tests fail on the old code, and runs no other file for that', async () => {
  const trap = "import { sum } from './sum.js';\nif (sum(1, 1) === 0) setInterval(() => {}, 1000);";
  const root = tempFolder({ ...failingProject, 'hangs.test.js': trap });
  const skipped = "test('elsewhere', { skip: true }, () => {});";
  const verdict = await judgeTurn(root, {
    ...FIXED,
    'more.test.js': HEAD + NEW_TESTS + skipped,
    // To Node, this name is a pattern that matches no file.
    'page.[id].test.js': `${HEAD}test('triples', () => assert.equal(sum(3, 6), 9));`,
  });
  expect(verdict).toMatchObject({
    state: 'passed',
    new_tests: [...EXPECTED, { name: 'elsewhere', before: null }, { name: 'triples', before: null }],
  });
});

test('so it does with Vitest, for tests added to an old file', async () => {
  const old = failingProject['sum.test.js'].replace('node:test', 'vitest');
  const manifest = failingProject['package.json'].replace('node --test', 'vitest run --no-cache');
  const root = tempFolder({ ...failingProject, 'package.json': manifest, 'sum.test.js': old });
  mkdirSync(join(root, 'node_modules'));
  for (const name of ['.bin', 'vitest'])
    symlinkSync(resolve('node_modules', name), join(root, 'node_modules', name));
  const verdict = await judgeTurn(root, { ...FIXED, 'sum.test.js': old + NEW_TESTS });
  expect(verdict, verdict.output).toMatchObject({ state: 'passed', new_tests: EXPECTED });
});

test('a test that the old code cannot even load fails there, and a renamed one is not new', async () => {
  const tests = 'import calc\ndef test_one():\n    assert calc.ONE == 1\n';
  const root = tempFolder({ 'calc.py': 'ONE = 1\n', 'test_a.py': tests });
  const verdict = await judgeTurn(root, {
    'calc.py': 'ONE = 1\nTWO = 2\n',
    'test_a.py': tests.replace('test_one', 'test_first'),
    'test_b.py': 'from calc import TWO\ndef test_two():\n    assert TWO + TWO == 4\n',
  });
  expect(verdict).toMatchObject({ state: 'passed', new_tests: [{ name: 'test_two', before: 'failed' }] });
});

test('so it does with Go', async () => {
  vi.stubEnv('GOCACHE', join(process.env.RUNNERS, 'go-cache'));
  mkdirSync(process.env.GOCACHE, { recursive: true });
  const root = tempFolder({ 'go.mod': 'module sum\ngo 1.22\n', 'sum.go': 'package sum\nconst Total = 4\n' });
  const verdict = await judgeTurn(root, {
    'sum.go': 'package sum\n\nconst Total = 5\n',
    'sum_test.go':
      'package sum\nimport "testing"\nfunc TestAdds(t *testing.T) { if Total != 5 { t.Fail() } }\n',
  });
  expect(verdict).toMatchObject({ state: 'passed', new_tests: [{ name: 'TestAdds', before: 'failed' }] });
});

test('where the check cannot be narrowed, it is not known', async () => {
  const change = { ...FIXED, 'more.test.js': HEAD + NEW_TESTS };
  expect(
    await judgeTurn(tempFolder(failingProject), change, { verify: 'true && node --test' }),
  ).toMatchObject({
    state: 'passed',
    new_tests: [{ before: null }, { before: null }],
    notices: ['verifying'],
  });
});

const FAILS_ONCE = `${HEAD}import { existsSync, writeFileSync } from 'node:fs';
test('connects (at last)', () => {
  const ready = existsSync('ready.tmp');
  writeFileSync('ready.tmp', '');
  assert.ok(ready);
});`;

test('a test that fails and then passes is flaky, and the turn passes', async () => {
  const root = tempFolder({ ...failingProject, 'once.test.js': FAILS_ONCE });
  expect(await judgeTurn(root, FIXED)).toMatchObject({ state: 'passed', flaky: ['connects (at last)'] });
});

test('beside a true failure, a flaky test is in neither the failing names nor the output', async () => {
  const root = tempFolder({ ...failingProject, ...FIXED, 'once.test.js': FAILS_ONCE });
  const verdict = await judgeTurn(root, { 'sum.js': failingProject['sum.js'] });
  expect(verdict).toMatchObject({ state: 'failed', flaky: ['connects (at last)'], newly_failing: ['adds'] });
  expect(verdict.output).not.toMatch(/(✖|not ok).*connects/);
});

test.each([
  [
    'bun test',
    {
      'package.json': '{"packageManager": "bun@1.5.0"}',
      'a.test.js': FAILS_ONCE.replace('node:test', 'bun:test'),
      ...FIXED,
    },
    'connects (at last)',
  ],
  [
    'cargo test',
    {
      'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
      'src/lib.rs': '#[test]\nfn connects() { assert!(std::fs::create_dir("ready").is_err()); }\n',
    },
    'connects',
  ],
])('so it is with `%s`', async (command, files, name) => {
  expect(await judgeTurn(tempFolder(files), { 'a.txt': '' })).toMatchObject({
    state: 'passed',
    command,
    flaky: [name],
  });
});

test('a test that passes only alone is a failure, since the turn made another one break it', async () => {
  const tests =
    'import calc\ndef test_a():\n    assert calc.items() == [1]\ndef test_b():\n    assert calc.items() == [1]\n';
  const root = tempFolder({ 'calc.py': 'def items():\n    return [1]\n', 'test_a.py': tests });
  expect(
    await judgeTurn(root, { 'calc.py': 'def items(all=[]):\n    all.append(1)\n    return all\n' }),
  ).toMatchObject({
    state: 'failed',
    flaky: [],
    newly_failing: ['test_a.py::test_b'],
    notices: ['verifying', 'flaky', 'baseline'],
  });
});
