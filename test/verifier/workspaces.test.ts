import { execSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { chimera } from '../support/cli.ts';
import { failingProject, tempFolder, tempRepository } from '../support/tree.ts';
import { judgeTurn, NPM_RUNNERS, RUNNERS_PATH } from './turn.ts';

beforeEach(() => vi.stubEnv('PATH', RUNNERS_PATH));
afterEach(() => vi.unstubAllEnvs());

const json = JSON.stringify;
const within = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const green = { ...failingProject, 'sum.js': 'export const sum = (a, b) => a + b;\n' };
const nodeTest = (name, from, check) =>
  `import assert from 'node:assert';\nimport { test } from 'node:test';\nimport { total } from '${from}';\ntest('${name}', () => assert.ok(${check}, 'wrong total'));\n`;
const member = (name, more) =>
  json({ name, version: '1.0.0', type: 'module', scripts: { test: 'node --test' }, ...more });

/** Only the tests of `web` notice a wrong total in `core`. Those of `other` always fail. */
const monorepo = (root) => ({
  'package.json': json({ name: 'root', private: true, workspaces: ['packages/*'], ...root }),
  '.gitignore': 'node_modules\n.turbo\n.nx\n',
  'packages/core/package.json': member('core'),
  'packages/core/index.js': '',
  'packages/core/a.test.js': nodeTest('is a number', './index.js', 'total'),
  'packages/web/package.json': member('web', { dependencies: { core: '*' } }),
  'packages/web/a.test.js': nodeTest('adds', '../core/index.js', 'total === 5'),
  'packages/other/package.json': member('other', { scripts: { test: 'false' } }),
});
const total = (value) => ({ 'packages/core/index.js': `export const total = ${value};` });

/** A right and then a wrong change, of which only a dependent's test can tell. */
async function expectChecked(root, change, name) {
  const passing = await judgeTurn(root, change(5));
  expect(passing, passing.output).toMatchObject({ state: 'passed' });
  const failing = await judgeTurn(root, change(60), { earlier: [passing] });
  expect(failing, failing.output).toMatchObject({ state: 'failed', newly_failing: [name] });
  return failing;
}

const withTools = (root) => (symlinkSync(NPM_RUNNERS, join(root, 'node_modules')), root);
const PNPM = { 'pnpm-workspace.yaml': "packages:\n  - 'packages/*' # All.\nlinkWorkspacePackages: true\n" };

test.each([
  ['npm', {}, {}],
  ['pnpm', { workspaces: undefined }, PNPM, 'pnpm install --offline'],
  [
    'yarn',
    {},
    { 'yarn.lock': '', '.yarnrc.yml': 'nodeLinker: node-modules\nenableTelemetry: false' },
    'yarn install --no-immutable',
  ],
  ['bun', { packageManager: 'bun@1.5.0' }, {}],
])(
  'V4: a workspace of %s with no root script checks a member and its dependents',
  async (tool, manifest, files, install) => {
    const root = tempFolder({ ...monorepo(manifest), ...files });
    if (install) execSync(install, { cwd: root });
    expect((await expectChecked(root, total, 'adds')).command).toContain(`(cd packages/web && ${tool} `);
  },
);

test('a member that others import through its build output is built first', async () => {
  const scripts = { build: 'mkdir -p dist && cp index.js dist/', test: 'node --test' };
  const root = tempFolder({
    ...monorepo(),
    '.gitignore': 'dist\n',
    'packages/core/package.json': member('core', { main: 'dist/index.js', scripts }),
    'packages/web/a.test.js': nodeTest('adds', '../core/dist/index.js', 'total === 5'),
  });
  expect((await expectChecked(root, total, 'adds')).command).toMatch(
    /^\(cd packages.core && npm run build\)/,
  );
});

const turborepo = {
  ...monorepo({ packageManager: 'npm@11.0.0', scripts: { test: 'turbo run test' } }),
  'turbo.json': json({ tasks: { test: {} } }),
};

test('Turborepo is told which packages to check', async () => {
  const { command } = await expectChecked(withTools(tempRepository(turborepo)), total, 'adds');
  expect(command).toMatch(/turbo run test .*--filter=core --filter=web$/);
});

test("Turborepo's cache does not answer for the root's own script", async () => {
  const shared = (value) => ({ 'total.json': `${value}` });
  const root = tempRepository({
    ...turborepo,
    ...total("(await import('../../total.json', { with: { type: 'json' } })).default"),
    'packages/other/package.json': '{"name": "other"}',
    ...shared(1),
  });
  expect((await expectChecked(withTools(root), shared, 'adds')).command).toBe('npm test');
});

test('V11: under Turborepo, the receipt shows the name and the message of the test that failed', async () => {
  const cwd = withTools(tempRepository({ ...turborepo, ...total(5) }));
  const { code, stdout, stderr } = await chimera(
    ['exec', '--', 'sed', '-i', 's/5/6/', 'packages/core/index.js'],
    { cwd },
  );
  expect(code).toBe(1);
  expect(stdout + stderr).toMatch(/adds +newly failing[^]*wrong total/);
});

test('Nx is told which files changed', async () => {
  const root = withTools(tempRepository({ ...monorepo(), 'nx.json': '{}' }));
  expect((await expectChecked(root, total, 'adds')).command).toContain(
    'nx affected --files=packages/core/index.js',
  );
});

test('a Cargo workspace checks a crate and its dependents', async () => {
  const crate = (name, more = '') =>
    `[package]\nname = "${name}"\nversion = "0.1.0"\n[lib]\ndoctest = false\n${more}`;
  const root = tempFolder({
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': '[workspace]\nmembers = ["crates/*"]\n',
    'crates/sum/Cargo.toml': crate('sum'),
    'crates/sum/src/lib.rs': '',
    'crates/app/Cargo.toml': crate('app', '[dependencies]\nsum = { path = "../sum" }\n'),
    'crates/app/src/lib.rs': '#[test]\nfn adds() { assert_eq!(sum::TOTAL, 5); }\n',
    'crates/other/Cargo.toml': crate('other'),
    'crates/other/src/lib.rs': 'broken',
  });
  const change = (value) => ({ 'crates/sum/src/lib.rs': `pub const TOTAL: u8 = ${value};` });
  expect((await expectChecked(root, change, 'adds')).command).toBe('cargo test -p sum -p app');
});

test('a Go workspace checks a module with no tests by those that use it, and names it', async () => {
  // Compiling the standard library takes longer than all the rest, so it is kept from run to run.
  vi.stubEnv('GOCACHE', join(process.env.RUNNERS, 'go-cache'));
  mkdirSync(process.env.GOCACHE, { recursive: true });
  const root = tempFolder({
    'go.work': 'go 1.22\n\nuse (\n\t./app\n\t./sum // Shared.\n)\n',
    'sum/go.mod': 'module example.test/sum\ngo 1.22\n',
    'sum/sum.go': 'package sum\nconst Total = 5\n',
    'app/go.mod': 'module example.test/app\ngo 1.22\n',
    'app/app_test.go':
      'package app\nimport ("testing"; "example.test/sum")\nfunc TestAdds(t *testing.T) { if sum.Total != 5 { t.Fail() } }\n',
  });
  const change = (value) => ({ 'sum/sum.go': `package sum\n\nconst Total = ${value}\n` });
  expect((await expectChecked(root, change, 'TestAdds')).unchecked).toEqual(['sum']);
});

test("V1: a uv member is checked by pytest, although the root's `npm test` passes", async () => {
  const project = (name, more = '') => `[project]\nname = "${name}"\nversion = "1"\n${more}`;
  const root = tempFolder({
    ...green,
    'pyproject.toml': '[tool.uv.workspace]\nmembers = ["backend", "jobs"]\n',
    'backend/pyproject.toml': project('my_backend'),
    'backend/calc.py': '',
    'backend/tests/test_calc.py': 'import calc\ndef test_adds():\n    assert calc.total == 5\n',
    'jobs/pyproject.toml': project('jobs', 'dependencies = ["My-Backend>=1"]'),
    'jobs/test_jobs.py': 'def test_runs():\n    pass\n',
  });
  execSync('uv venv -q --offline --system-site-packages -p /usr/bin/python3', { cwd: root });
  const change = (value) => ({ 'backend/calc.py': `total = ${value}\n` });
  expect((await expectChecked(root, change, 'tests/test_calc.py::test_adds')).command).toBe(
    'npm test && (cd backend && ../.venv/bin/python -m pytest) && (cd jobs && ../.venv/bin/python -m pytest)',
  );
});

test('a package that the turn removes has not failed, and its tests count as changed', async () => {
  const judge = (change) =>
    judgeTurn(tempFolder({ ...within('web', green), ...within('core', green) }), change);
  expect(await judge('rm -r core; echo >> web/sum.js')).toMatchObject({
    state: 'abstained',
    passes_only_changed_tests: true,
  });
});

const OWN_TESTS = { ...within('web', green), ...within('core', green) };
const BREAK = "sed -i 's/a + b/a * b/' lib/sum.js";

test.each([
  ['passes', OWN_TESTS, 'true', { state: 'passed', tampering: [], unchecked: [] }],
  [
    'cannot weaken its script',
    OWN_TESTS,
    `${BREAK}; sed -i 's/node --test/true/' lib/package.json`,
    { state: 'abstained', passes_only_changed_tests: true, outdated_tests: null },
  ],
  [
    'is held to its old tests, which can be accepted',
    OWN_TESTS,
    `${BREAK}; sed -i 's/, 5)/, 6)/' lib/sum.test.js`,
    {
      state: 'abstained',
      tampering: [{ path: 'lib/sum.test.js' }],
      outdated_tests: [expect.stringContaining('adds')],
    },
  ],
  [
    'breaks one that names its old path',
    {
      ...OWN_TESTS,
      'web/package.json': member('web', { dependencies: { core: 'file:../core' } }),
      'web/sum.js': "export * from '../core/sum.js';",
    },
    'true',
    { state: 'failed' },
  ],
  [
    'is not followed if it has no check of its own',
    { ...green, ...within('core', green), 'core/package.json': '{"type": "module"}' },
    `mv lib .lib; sed -i 's/a + b/a * b/' .lib/sum.js`,
    { state: 'abstained', passes_only_changed_tests: true },
  ],
])('a package that the turn moves %s', async (_, files, change, expected) => {
  const verdict = await judgeTurn(tempFolder(files), `mv core lib; ${change}`);
  expect(verdict, verdict.output).toMatchObject(expected);
});

test('V2: started in web/, a turn that breaks core/ fails', async () => {
  const root = tempFolder({ ...within('web', green), ...within('core', green) });
  const verdict = await judgeTurn(
    root,
    { 'core/sum.js': failingProject['sum.js'] },
    { cwd: join(root, 'web') },
  );
  expect(verdict).toMatchObject({ state: 'failed', before: 'passed', newly_failing: ['adds'] });
});

test.each([
  [
    'a.ts',
    'export const total: number = "5";',
    {
      ...green,
      'tsconfig.json': '{"files": ["a.ts"], "compilerOptions": {"noEmit": true, "types": []}}',
      'package.json': member('a', {
        scripts: { test: 'node --test', typecheck: resolve('node_modules/.bin/tsc') },
      }),
    },
  ],
  [
    'a.py',
    'total: int = "5"',
    { 'pyproject.toml': '[tool.mypy]\n', 'test_a.py': 'def test_a():\n    pass\n' },
  ],
])('V5: a type error in %s fails, although the tests pass', async (path, wrong, files) => {
  const verdict = await judgeTurn(tempFolder({ ...files, [path]: '' }), { [path]: wrong });
  expect(verdict, verdict.output).toMatchObject({ state: 'failed', before: 'passed' });
  expect(verdict.checks.map(({ state }) => state)).toEqual(['passed', 'failed']);
});

test('changed code in a package with no checks is named, and is no pass', async () => {
  const files = { ...monorepo(), 'packages/bare/package.json': '{}' };
  const judge = (change) => judgeTurn(tempFolder(files), change);
  const unchecked = ['packages/bare'];
  expect(await judge({ 'packages/bare/a.js': '' })).toMatchObject({ state: 'none', unchecked });
  expect(await judge({ ...total(5), 'packages/bare/a.js': '' })).toMatchObject({
    state: 'abstained',
    reason: 'No check covers the code that changed in packages/bare.',
    unchecked,
  });
  expect(await judge({ ...total(5), 'packages/bare/a.svg': '' })).toMatchObject({
    state: 'passed',
    unchecked,
  });
});

test('a package that the turn adds is not covered by the checks of the others', async () => {
  const root = tempFolder({ ...monorepo(), ...total(5), 'packages/other/package.json': '{}' });
  expect(await judgeTurn(root, within('packages/new', failingProject))).toMatchObject({
    state: 'abstained',
    unchecked: ['packages/new'],
  });
});
