import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { pinChecks } from '../../src/checks/pin.ts';
import { defaultSettings } from '../../src/platform/settings.ts';
import { tempFolder } from '../support/tree.ts';

afterEach(() => vi.unstubAllEnvs());

const npm = (script, more = {}) => JSON.stringify({ scripts: { test: script }, ...more });
const PYTEST = 'python3 -m pytest';

function pin(files, { cwd = '.', ...options } = {}) {
  vi.stubEnv('PATH', '/usr/bin:/bin');
  const root = tempFolder(files);
  return pinChecks(root, join(root, cwd), { ...defaultSettings(), ...options });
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
