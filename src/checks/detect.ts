import { existsSync } from 'node:fs';
import { basename, delimiter, join, relative } from 'node:path';
import { foldersUpward, isInside } from '../platform/paths.ts';
import { namesIn } from '../platform/real-path.ts';
import { MAKEFILES, makeRules, parsePackageJson, readProjectFile } from './manifest.ts';

export interface Check {
  command: string;
  /** The file that it was read from, by name. */
  source: string;
}

/** A folder that may be a package. `above` starts with it and ends with the workspace. */
interface Place {
  folder: string;
  names: string[];
  above: string[];
}

type Detector = (place: Place) => Check | undefined;

const WINDOWS = process.platform === 'win32';

/** The checks of the nearest folder, from `cwd` up to the workspace, that has any. */
export function detectChecks(workspace: string, cwd: string): { folder: string; checks: Check[] } | null {
  const folders = [...foldersUpward(cwd)].filter((folder) => isInside(workspace, folder));
  const places = folders.map((folder, index) => ({
    folder,
    names: namesIn(folder),
    above: folders.slice(index),
  }));
  for (const place of places) {
    const checks = [javascript, configuredPytest, cargo, go, maven, gradle].flatMap(
      (detect) => detect(place) ?? [],
    );
    if (checks.length > 0) return { folder: place.folder, checks };
    // Beside a package, a makefile's test target only wraps that package's tests.
    const check = make(place) ?? pythonPackage(place);
    if (check) return { folder: place.folder, checks: [check] };
  }
  for (const place of places) {
    const source = pythonTests(place);
    const insideTests = /^tests?$/.test(basename(place.folder)) && place.folder !== workspace;
    if (source && !insideTests) return { folder: place.folder, checks: [pytest(place, source)] };
  }
  return null;
}

const read = (place: Place, name: string) => readProjectFile(join(place.folder, name));
const first = (place: Place, names: string[]) => names.find((name) => place.names.includes(name));

/** Relative, so that in a side copy it names the copy's own program. */
function projectProgram(place: Place, paths: string[]) {
  const file = place.above.flatMap((folder) => paths.map((path) => join(folder, path))).find(existsSync);
  if (!file) return undefined;
  const route = relative(place.folder, file);
  return WINDOWS || route.includes('/') ? route : `./${route}`;
}

const LOCKFILES = {
  'pnpm-lock.yaml': 'pnpm',
  'pnpm-workspace.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
};

function packageManager(place: Place) {
  for (const folder of place.above) {
    // Not parsed, so that it holds for a manifest with a stray comma too.
    const manifest = readProjectFile(join(folder, 'package.json')) ?? '';
    const manager =
      /"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@/.exec(manifest)?.[1] ??
      Object.entries(LOCKFILES).find(([name]) => existsSync(join(folder, name)))?.[1];
    if (manager) return manager;
  }
  return 'npm';
}

/** npm's own placeholder, and any other script that only prints or exits. */
const isPlaceholder = (script: string) =>
  script
    .replace(/"[^"]*"|'[^']*'/g, '')
    .split(/&&|[;|]/)
    .every((command) => /^\s*(echo\b.*|exit\b.*|true|:)?\s*$/.test(command));

const javascript: Detector = (place) => {
  const source = 'package.json';
  const text = read(place, source);
  if (text === null) return;
  const manifest = parsePackageJson(text);
  const script = manifest?.scripts?.test;
  const manager = packageManager(place);
  // A manifest that does not parse may be the very thing that the turn mends.
  const hasTests = manifest ? typeof script === 'string' && !isPlaceholder(script) : /"test"\s*:/.test(text);
  if (hasTests) return { command: manager === 'bun' ? 'bun run test' : `${manager} test`, source };
  return manager === 'bun' && script === undefined ? { command: 'bun test', source } : undefined;
};

function pytest(place: Place, source: string): Check {
  const inside = WINDOWS ? 'Scripts/python.exe' : 'bin/python';
  const python = projectProgram(place, [`.venv/${inside}`, `venv/${inside}`]);
  if (python) return { command: `${python} -m pytest`, source };
  if (place.names.includes('poetry.lock') && onPath('poetry'))
    return { command: 'poetry run python -m pytest', source };
  if (WINDOWS) return { command: 'python -m pytest', source };
  // `-m` lets tests import the project's modules, but pytest may belong to another Python than the first.
  const home = onPath('pytest');
  if (!home || home === onPath('python3') || process.env.VIRTUAL_ENV)
    return { command: 'python3 -m pytest', source };
  const sibling = join(home, 'python3');
  return { command: existsSync(sibling) && !/\s/.test(home) ? `${sibling} -m pytest` : 'pytest', source };
}

const onPath = (program: string) =>
  process.env.PATH?.split(delimiter).find((folder) => folder && existsSync(join(folder, program)));

function pythonTests(place: Place) {
  const isTest = (name: string) => /^(test_.*|.*_test|conftest)\.py$/.test(name);
  const holdsTests = (folder: string, depth: number): boolean =>
    namesIn(folder).some((name) => isTest(name) || (depth > 0 && holdsTests(join(folder, name), depth - 1)));
  return (
    place.names.find(isTest) ??
    place.names.find((name) => /^tests?$/.test(name) && holdsTests(join(place.folder, name), 1))
  );
}

const PYTHON_MANIFESTS = ['pyproject.toml', 'setup.cfg', 'setup.py', 'tox.ini', 'requirements.txt'];

const configuredPytest: Detector = (place) => {
  const source =
    first(place, ['pytest.ini', '.pytest.ini', 'pytest.toml']) ??
    PYTHON_MANIFESTS.find((name) => /^[ \t]*\[(tool[.:])?pytest/m.test(read(place, name) ?? '')) ??
    (first(place, PYTHON_MANIFESTS) && pythonTests(place) && first(place, PYTHON_MANIFESTS));
  return source ? pytest(place, source) : undefined;
};

/** Its tests, if it has any, lie deeper than a look at two folders shows. */
const pythonPackage: Detector = (place) => {
  const source = first(place, ['pyproject.toml', 'setup.py']);
  return source ? pytest(place, source) : undefined;
};

const cargo: Detector = (place) => {
  const text = read(place, 'Cargo.toml');
  if (text === null) return;
  // With a root package, plain `cargo test` leaves the other members out.
  const hasMembers = /^[ \t]*\[workspace\]/m.test(text) && /^[ \t]*\[package\]/m.test(text);
  return { command: hasMembers ? 'cargo test --workspace' : 'cargo test', source: 'Cargo.toml' };
};

const go: Detector = (place) =>
  place.names.includes('go.mod') ? { command: 'go test ./...', source: 'go.mod' } : undefined;

const maven: Detector = (place) => {
  if (!place.names.includes('pom.xml')) return;
  const program = projectProgram(place, [WINDOWS ? 'mvnw.cmd' : 'mvnw']) ?? 'mvn';
  return { command: `${program} -B test`, source: 'pom.xml' };
};

const gradle: Detector = (place) => {
  const source = first(place, ['build.gradle.kts', 'build.gradle', 'settings.gradle.kts', 'settings.gradle']);
  if (!source) return;
  const program = projectProgram(place, [WINDOWS ? 'gradlew.bat' : 'gradlew']) ?? 'gradle';
  return { command: `${program} test`, source };
};

const make: Detector = (place) => {
  const source = first(place, MAKEFILES);
  if (!source) return;
  const targets = makeRules(read(place, source) ?? '').flatMap((rule) => rule.targets);
  const target = ['test', 'tests', 'check'].find((name) => targets.includes(name));
  return target ? { command: `make ${target}`, source } : undefined;
};
