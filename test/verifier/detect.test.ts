import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { chooseChecks } from '../../src/checks/pin.ts';
import { tempFolder } from '../support/tree.ts';
import { playTurn } from './turn.ts';

afterEach(() => vi.unstubAllEnvs());

const npm = (script, more = {}) => JSON.stringify({ scripts: { test: script }, ...more });
const PYTEST = 'python3 -m pytest';

async function pin(files, { cwd = '.', change = { [join(cwd, 'changed')]: '' }, ...options } = {}) {
  vi.stubEnv('PATH', '/usr/bin:/bin');
  const root = tempFolder(files);
  const { checks } = await playTurn(root, change, { cwd: join(root, cwd), ...options });
  return { ...checks, commands: checks.list.map(({ label }) => label), source: checks.list[0]?.source };
}

test.each([
  ['npm', { 'package.json': npm('jest') }, ['npm test']],
  ['npm, saved with a BOM and CRLF', { 'package.json': `\uFEFF${npm('jest')}\r\n` }, ['npm test']],
  ['npm, with a broken manifest', { 'package.json': '{"scripts": {"test": "jest",}}' }, ['npm test']],
  ['pnpm', { 'package.json': npm('jest'), 'pnpm-lock.yaml': '' }, ['pnpm test']],
  ['yarn', { 'package.json': npm('jest', { packageManager: 'yarn@4.1.0' }) }, ['yarn test']],
  [
    'yarn, with a broken manifest',
    { 'package.json': '{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"},}' },
    ['yarn test'],
  ],
  ['a bun script', { 'package.json': npm('vitest'), 'bun.lock': '' }, ['bun run test']],
  ["bun's runner", { 'package.json': '{}', 'bun.lock': '', 'a.test.ts': '' }, ['bun test']],
  ['pytest.ini', { 'pytest.ini': '' }, [PYTEST]],
  ['.pytest.toml', { '.pytest.toml': '' }, [PYTEST]],
  [
    'mypy in setup.cfg',
    { 'setup.cfg': '[tool:pytest]\n[mypy]\nfiles = a\n', '.venv/bin/python': '', '.venv/bin/mypy': '' },
    ['.venv/bin/python -m pytest', '.venv/bin/mypy'],
  ],
  ['pyproject.toml', { 'pyproject.toml': '[project]' }, [PYTEST]],
  ['loose Python tests', { 'tests/unit/test_a.py': '' }, [PYTEST]],
  ['a virtual environment', { 'pytest.ini': '', '.venv/bin/python': '' }, ['.venv/bin/python -m pytest']],
  ['cargo', { 'Cargo.toml': '[package]' }, ['cargo test']],
  ['a cargo workspace', { 'Cargo.toml': '[package]\n[workspace]' }, ['cargo test --workspace']],
  ['go', { 'go.mod': '' }, ['go test ./...']],
  ['make', { Makefile: 'all:\r\n\tcc a.c\r\ncheck: all\r\n\t./a.out\r\n' }, ['make check']],
  ['Maven', { 'pom.xml': '' }, ['mvn -B test']],
  ["Maven's wrapper", { 'pom.xml': '', mvnw: '' }, ['./mvnw -B test']],
  ['Gradle', { 'build.gradle.kts': '', gradlew: '' }, ['./gradlew test']],
  ['.NET', { 'App.sln': '' }, ['dotnet test ./App.sln']],
  ['a .NET project with no tests', { 'App.csproj': '<Project/>' }, []],
  ['Swift', { 'Package.swift': '.testTarget(name: "A")' }, ['swift test']],
  ['RSpec', { Gemfile: '', '.rspec': '' }, ['bundle exec rspec']],
  ['a just recipe that needs an argument', { justfile: 'test name:\n  true\n' }, []],
  [
    'a type check that the tests call',
    { 'package.json': '{"scripts": {"test": "npm run typecheck", "typecheck": "tsc"}}' },
    ['npm test'],
  ],
  [
    'two languages',
    { 'package.json': npm('jest'), 'go.mod': '', Makefile: 'test:' },
    ['npm test', 'go test ./...'],
  ],
  ["npm's placeholder", { 'package.json': npm('echo "Error: no test specified" && exit 1') }, []],
  ['a script that only exits', { 'package.json': npm('echo none; exit 0') }, []],
  ['a makefile with no test target', { Makefile: 'test := 1\n.PHONY: test\nall:\n\ttrue' }, []],
  ['a folder named package.json', { 'package.json/a': '' }, []],
])('detects %s', async (_, files, commands) => {
  expect((await pin(files)).commands).toEqual(commands);
});

test("the nearest package's checks apply, with the package manager of the root", async () => {
  const files = {
    'package.json': npm('turbo test'),
    'pnpm-lock.yaml': '',
    'a/package.json': npm('jest'),
    'a/src/x.js': '',
    'b/package.json': '{}',
  };
  expect(await pin(files, { cwd: 'a/src' })).toMatchObject({
    commands: ['pnpm test'],
    folder: 'a',
    source: 'a/package.json',
  });
  expect(await pin(files, { cwd: 'b' })).toMatchObject({ folder: '.', source: 'package.json' });
});

test('from inside a folder of Python tests, the project is checked', async () => {
  expect((await pin({ 'tests/test_a.py': '' }, { cwd: 'tests' })).folder).toBe('.');
});

test('a flag runs in the current folder, and a configured check at the root', async () => {
  const given = { cwd: 'a', verify: 'make lint' };
  expect((await pin({ 'a/x': '' }, { ...given, verify_source: '--verify' })).folder).toBe('a');
  expect((await pin({ 'a/x': '' }, { ...given, verify_source: 'config' })).folder).toBe('.');
});

test('a check that the shell cannot read is refused before the turn', async () => {
  await expect(pin({}, { verify: 'npm test "a' })).rejects.toMatchObject({ code: 'bad_verify_command' });
});

const member = (name, ...needs) =>
  npm('jest', { name, dependencies: Object.fromEntries(needs.map((need) => [need, '*'])) });
const workspace = (root) => ({
  'package.json': JSON.stringify({ workspaces: ['packages/**', '!packages/old'], ...root }),
  'packages/a/package.json': member('a'),
  'packages/b/package.json': member('b', 'a'),
  'packages/deep/c/package.json': member('c', 'b'),
  'packages/d/package.json': member('d'),
  'packages/old/package.json': member('old', 'a'),
  'packages/d/test/fixtures/x/package.json': member('x', 'a'),
});
const inEach = (...names) => names.map((name) => `(cd packages/${name} && npm test)`);
const FOR_ALL = { scripts: { test: 'npm test --workspaces --if-present' } };
const crate = (name, more = '') => `[package]\nname = "${name}"\n${more}`;

test.each([
  ['dependents, also indirect ones', workspace(), 'packages/a/x.js', inEach('a', 'b', 'deep/c')],
  ['no package that it does not reach', workspace(FOR_ALL), 'packages/b/x.js', inEach('b', 'deep/c')],
  ...[
    'pnpm -r --workspace-concurrency 1 test',
    'pnpm run --recursive --no-bail test',
    'turbo test --concurrency=50%',
  ].map((script) => [
    `those packages in place of \`${script}\``,
    workspace({ scripts: { test: script } }),
    'packages/b/x.js',
    inEach('b', 'deep/c'),
  ]),
  ['every member, for a file of the root', workspace(), 'base.json', inEach('a', 'b', 'd', 'deep/c')],
  ["the root's own command for all", workspace(FOR_ALL), 'base.json', ['npm test']],
  [
    'a root script that does more',
    workspace({ scripts: { test: 'jest' } }),
    'packages/d/x.js',
    ['npm test', ...inEach('d')],
  ],
  [
    'a root script that also runs every member',
    workspace({ scripts: { test: 'tsc -b && npm test -ws' } }),
    'packages/a/x.js',
    ['npm test'],
  ],
  [
    'no fuzz target',
    { 'Cargo.toml': crate('a'), 'fuzz/Cargo.toml': crate('f', 'metadata.cargo-fuzz = true') },
    'fuzz/a.rs',
    ['cargo test'],
  ],
  [
    "the members in a pattern with commas, from pnpm's list",
    {
      ...workspace(),
      'pnpm-workspace.yaml': `packages: # All.\n- '{apps,packages}/@(a|d)'\n- "packages/{b,x}"\n`,
    },
    'packages/a/x.js',
    ['(cd packages/a && pnpm test)', '(cd packages/b && pnpm test)'],
  ],
  [
    "the whole of Deno's workspace, in its longer form",
    { 'deno.json': '{"workspace": {"members": ["a"]}}', 'a/deno.json': '{"tasks": {}}', 'b/b.ts': '' },
    'a/a.ts',
    ['deno test -A'],
  ],
  ['no fixture', workspace(), 'packages/d/test/fixtures/x/x.js', ['npm test']],
  [
    'a dependent by path, with no workspace',
    { 'libs/a/go.mod': 'module a', 'apps/b/go.mod': 'replace a => ../../libs/a', 'apps/c/go.mod': '' },
    'libs/a/a.go',
    ['(cd apps/b && go test ./...)', '(cd libs/a && go test ./...)'],
  ],
  [
    'a crate that the workspace renames',
    {
      'Cargo.toml':
        '[workspace]\nmembers = ["*"]\n[workspace.dependencies]\nz = { package = "a", path = "a" }',
      'a/Cargo.toml': crate('a'),
      'b/Cargo.toml': crate('b', '[dev-dependencies]\nz.workspace = true'),
      'c/Cargo.toml': crate('c'),
    },
    'a/src/lib.rs',
    ['cargo test -p a -p b'],
  ],
  [
    "a module's whole build",
    { 'pom.xml': '<module>a</module>', 'a/pom.xml': '' },
    'a/A.java',
    ['mvn -B test'],
  ],
  [
    'Python tests with no manifest',
    { 'package.json': npm('jest'), 'api/tests/unit/test_a.py': '' },
    'api/tests/unit/helper.py',
    ['npm test', `(cd api && ${PYTEST})`],
  ],
  [
    'a folder whose name the shell would read',
    { 'package.json': npm('jest'), "it's $(a)/go.mod": '' },
    "it's $(a)/a.go",
    ['npm test', "(cd 'it'\\''s $(a)' && go test ./...)"],
  ],
])('a change chooses %s', async (_, files, path, commands) => {
  expect((await pin(files, { change: { [path]: 'new' } })).commands).toEqual(commands);
});

test('a turn cannot take a package out of the checks by editing manifests', async () => {
  const change = { 'package.json': '{}', 'packages/b/package.json': '{}', 'packages/a/package.json': '{}' };
  expect((await pin(workspace(), { change })).commands).toEqual(inEach('a', 'b', 'd', 'deep/c'));
});

test('choosing reads no folder that lies away from the change', async () => {
  const root = tempFolder({
    ...workspace({ workspaces: ['packages/*'] }),
    'data/1/2/3/a': '',
    'packages/d/src/a/b': '',
  });
  const turn = await playTurn(root, { 'packages/a/x.js': '' }, {});
  const list = vi.spyOn(turn.snapshots, 'list');
  await chooseChecks(turn);
  const listed = list.mock.calls.map(([, folder]) => folder);
  expect(listed).toContain('packages');
  expect(listed.filter((folder) => /^data\/1\/|\/src/.test(folder))).toEqual([]);
});

test("the tests' own list of requirements makes no package of their folder", async () => {
  const files = { 'pytest.ini': '', 'tests/requirements.txt': '', 'tests/test_a.py': '' };
  expect((await pin(files, { change: { 'tests/test_b.py': '' } })).commands).toEqual([PYTEST]);
});
