import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Folder } from '../packages/snapshot-folder.ts';
import { noxCheck } from './nox.ts';
import { captures, parseToml, strings, table } from './parse.ts';
import { type FoundCheck, onPath, projectProgram, type Runner, WINDOWS } from './runner.ts';
import { toxCheck } from './tox.ts';

const PYTEST_FILES = ['pytest.ini', '.pytest.ini', 'pytest.toml', '.pytest.toml'];
const MANIFESTS = ['pyproject.toml', 'setup.cfg', 'setup.py', 'tox.ini', 'noxfile.py', 'requirements.txt'];

const projectOf = (folder: Folder) => parseToml(folder.read('pyproject.toml'));

function installed(folder: Folder, program: string) {
  const inside = WINDOWS ? `Scripts/${program}.exe` : `bin/${program}`;
  return projectProgram(folder, `.venv/${inside}`, `venv/${inside}`);
}

function pytestCommand(folder: Folder) {
  const python = installed(folder, 'python');
  if (python) return `${python} -m pytest`;
  if (folder.names.includes('poetry.lock') && onPath('poetry')) return 'poetry run python -m pytest';
  if (WINDOWS) return 'python -m pytest';
  // `-m` lets tests import the project's modules, but pytest may belong to another Python than the first.
  const home = onPath('pytest');
  if (!home || home === onPath('python3') || process.env.VIRTUAL_ENV) return 'python3 -m pytest';
  const sibling = join(home, 'python3');
  return existsSync(sibling) && !/\s/.test(home) ? `${sibling} -m pytest` : 'pytest';
}

export const pytestCheck = (folder: Folder, source: string): FoundCheck => ({
  command: pytestCommand(folder),
  folder,
  source,
});

/** The test file, or folder of tests, that a look at two levels shows. */
export function pythonTests(folder: Folder) {
  const isTest = (name: string) => /^(test_.*|.*_test|conftest)\.py$/.test(name);
  const holdsTests = ({ names }: Folder) => names.some(isTest);
  return (
    folder.names.find(isTest) ??
    folder.names.find(
      (name) => /^tests?$/.test(name) && [folder.at(name), ...folder.at(name).folders].some(holdsTests),
    )
  );
}

function testChecks(folder: Folder, manifest: string): FoundCheck[] {
  // These two make an environment, which is worth its time only to a project that has none.
  const hasEnvironment = installed(folder, 'python') || process.env.VIRTUAL_ENV;
  const managed = hasEnvironment ? undefined : (toxCheck(folder) ?? noxCheck(folder));
  if (managed) return [managed];
  const source =
    folder.first(...PYTEST_FILES) ??
    MANIFESTS.find((name) => /^[ \t]*\[(tool[.:])?pytest/m.test(folder.read(name) ?? '')) ??
    (pythonTests(folder) && manifest);
  return source ? [pytestCheck(folder, source)] : [];
}

/** Only a checker that the project both configures and has installed. */
function typeChecks(folder: Folder): FoundCheck[] {
  const tools = table(projectOf(folder), 'tool');
  return (['mypy', 'pyright'] as const).flatMap((tool) => {
    const own = tool === 'mypy' ? folder.first('mypy.ini', '.mypy.ini') : folder.first('pyrightconfig.json');
    const section = tool === 'mypy' && /^\[mypy\]$[^]*?(?=^\[|(?![^]))/m.exec(folder.read('setup.cfg') ?? '');
    const source = own ?? (tool in tools ? 'pyproject.toml' : section && 'setup.cfg');
    const program = installed(folder, tool) ?? (!installed(folder, 'python') && onPath(tool) && tool);
    if (!source || !program) return [];
    const keys = `${Object.keys(table(tools, tool)).join('=\n')}=`;
    const settings = own ? (folder.read(own) ?? '') : tool in tools ? keys : String(section);
    const knowsFiles = tool === 'pyright' || /^(files|packages|modules)\s*=/m.test(settings);
    const command = knowsFiles ? program : `${program} ${folder.first('src') ?? '.'}`;
    return [{ command, folder, source, types: true }];
  });
}

const plainName = (requirement: string) =>
  /^[\w.-]*/
    .exec(requirement)![0]
    .replace(/[_.-]+/g, '-')
    .toLowerCase();

function members(folder: Folder) {
  const { members: included, exclude } = table(projectOf(folder), 'tool', 'uv', 'workspace');
  return included ? [...strings(included), ...strings(exclude).map((glob) => `!${glob}`)] : undefined;
}

export const python: Runner = {
  manifest(folder) {
    const name = folder.first(...PYTEST_FILES, ...MANIFESTS);
    // A list of requirements alone is as often that of the documentation, or of the tests of the package around it.
    const isOwnPackage = () => pythonTests(folder) && !/(^|\/)tests?$/.test(folder.path);
    return name === 'requirements.txt' && !isOwnPackage() ? undefined : name;
  },
  checks: (folder, source) => [...testChecks(folder, source), ...typeChecks(folder)],
  members,
  dependencies(folder) {
    const settings = projectOf(folder);
    const project = table(settings, 'project');
    const groups = [table(project, 'optional-dependencies'), table(settings, 'dependency-groups')];
    const requirements = [project.dependencies, ...groups.flatMap(Object.values)].flatMap(strings);
    return {
      name: strings(project.name).map(plainName)[0],
      names: [...requirements, ...Object.keys(table(settings, 'tool', 'uv', 'sources'))].map(plainName),
      paths: [
        ...captures(folder.read('pyproject.toml'), /\bpath\s*=\s*['"]([^'"]+)/g),
        ...captures(folder.read('requirements.txt'), /^(?:-e +)?(\.[^\s[]*)/gm),
      ],
    };
  },
};

/** The last resort for a Python package: its tests, if it has any, lie deeper than `pythonTests` looks. */
export const deepPytest: Runner = {
  wraps: true,
  manifest: (folder) => (members(folder) ? undefined : folder.first('pyproject.toml', 'setup.py')),
  checks: (folder, source) => [{ ...pytestCheck(folder, source), guessed: true }],
};
