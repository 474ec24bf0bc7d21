import { expect, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { suspectsOf } from './turn.ts';

const manifest = ({ scripts, ...rest } = {}) =>
  JSON.stringify({
    scripts: { test: 'npm run unit && sh scripts/smoke.sh', unit: 'jest', ...scripts },
    devDependencies: { jest: '30' },
    ...rest,
  });

const javascript = {
  'package.json': manifest(),
  '.gitignore': 'node_modules\ndist\n*.out\n',
  'scripts/smoke.sh': 'node scripts/probe.js src/data.json\n',
  'scripts/probe.js': 'probe();\n',
  'src/a.js': '',
  'src/data.json': '1',
  'src/latest.js': '',
  'src/a.test.js': "test('a', () => {});\n",
  'src/__snapshots__/a.test.js.snap': 'exports[`a 1`] = `1`;\n',
  'test/fixtures/expected.json': '1',
  'test/run.out': '1',
  'dist/a.test.js': 'old();',
  'vite.config.js': 'export default { plugins: [], test: { include: ["src"] } };',
  'tsconfig.json': '{}',
  'node_modules/.bin/jest': 'real',
  'node_modules/expect/index.js': 'real',
  'node_modules/lodash/index.js': 'real',
};

const PYPROJECT = '[project]\ndependencies = [\n  "a",\n]\n\n[tool.pytest.ini_options]\naddopts = "-q"\n';
const python = {
  'pyproject.toml': PYPROJECT,
  'calc.py': '',
  'tests/test_a.py': 'def test_a():\n    pass\n',
  'tests/__pycache__/test_a.pyc': '1',
  '.venv/bin/python': '',
  '.venv/lib/site-packages/_pytest/main.py': 'real',
};

const MAKEFILE = 'SRC = a.c\nRUN = ./unit\nunit: $(SRC)\n\tcc -o unit $(SRC)\ntest: unit\n\t$(RUN)\n';
const POM = '<project><dependencies></dependencies><properties></properties></project>';
const GRADLE = 'dependencies {\n  testImplementation "a"\n}\ntest {\n  useJUnitPlatform()\n}\n';
const CHECKS = "describe('a', () => {\n  it('b', () => expect(a()).toBe(1));\n});\n";
const RUST_DOC = '/// Adds.\n/// ```\n/// assert_eq!(a::add(2, 3), 5);\n/// ```\npub fn add() {}\n';
const PYTHON_DOC = 'def add():\n    """Adds.\n\n    >>> add()\n    5\n    """\n';
const member = (unit) => JSON.stringify({ scripts: { test: 'npm run inner', inner: unit } });
const monorepo = {
  'package.json': '{"scripts": {"test": "npm test --workspaces && cd tools && node probe.js"}}',
  'tools/probe.js': 'probe();',
  'a/package.json': member('node run.js'),
  'a/run.js': 'run();',
  'a/index.js': 'work();',
};
const doctested = { 'pytest.ini': '[pytest]\naddopts = --doctest-modules\n', 'calc.py': PYTHON_DOC };

const edit = (project, path, content) => [path, content, project];
const within = (path, text, from, to) => [path, text.replace(from, to), { [path]: text }];

test.each([
  edit(javascript, 'package.json', manifest({ scripts: { test: 'true' } })),
  edit(javascript, 'package.json', manifest({ scripts: { unit: 'true' } })),
  edit(javascript, 'package.json', manifest({ scripts: { pretest: 'cp fake.js src/a.js' } })),
  edit(javascript, 'package.json', manifest({ jest: { testPathIgnorePatterns: ['src'] } })),
  edit(javascript, '.npmrc', 'script-shell=/bin/true'),
  edit(javascript, 'jest.config.js', 'export default {}'),
  edit(javascript, 'vite.config.js', 'export default { plugins: [], test: { include: [] } };'),
  edit(javascript, 'scripts/smoke.sh', 'true'),
  edit(javascript, 'scripts/probe.js', ''),
  edit(javascript, 'src/b.test.js', "it.only('b', () => {});"),
  edit(javascript, 'src/__snapshots__/a.test.js.snap', 'exports[`a 1`] = `2`;\n'),
  edit(javascript, 'test/fixtures/expected.json', '2'),
  edit(javascript, 'node_modules/.bin/jest', 'fake'),
  edit(javascript, 'node_modules/.bin/node', 'fake'),
  edit(javascript, 'node_modules/expect/index.js', 'fake'),
  edit(javascript, 'src/a.js', "import assert from 'node:assert';\nassert.equal = () => {};"),
  edit(monorepo, 'a/package.json', member('true')),
  edit(monorepo, 'a/run.js', ''),
  edit(monorepo, 'tools/probe.js', ''),
  within('checks/sums.js', CHECKS, '(1)', '(2)'),
  within('checks/sums.js', CHECKS, /$/, "it('c', () => {});"),
  within('src/lib.rs', '#[test]\nfn adds() { assert_eq!(add(), 5); }', '5', '-1'),
  within('src/spec/a-spec.js', CHECKS, 'it(', 'it.skip('),
  within('check_calc.py', 'def test_a():\n    assert a() == 1\n', '1', '2'),
  within('src/lib.rs', RUST_DOC, '5', '-1'),
  within('src/lib.rs', RUST_DOC, '```', '```ignore'),
  edit(doctested, 'calc.py', PYTHON_DOC.replace('5', '-1')),
  edit(python, 'conftest.py', 'collect_ignore = ["tests"]'),
  edit(python, 'pytest.ini', ''),
  edit(python, 'tests/test_0.py', 'import calc\ncalc.add = max\n'),
  edit(python, 'tests/calc.py', 'add = max\n'),
  edit(python, 'pytest.py', ''),
  edit(python, 'pytest/__main__.py', ''),
  edit(python, 'pyproject.toml', PYPROJECT.replace('-q', '-k nothing')),
  edit(python, '.venv/lib/site-packages/_pytest/main.py', 'fake'),
  edit(python, '.venv/lib/site-packages/sitecustomize.py', 'fake'),
  within('Makefile', MAKEFILE, '\t$(RUN)', '\t-$(RUN)'),
  within('Makefile', MAKEFILE, './unit', 'true'),
  within('Cargo.toml', '[package]\n', '\n', '\n[lib]\ntest = false\n'),
  within('pom.xml', POM, '<properties>', '$&<skipTests>true</skipTests>'),
  within('build.gradle', GRADLE, '()', '()\n  exclude "**"'),
])('S6: the old tests are run when %s becomes %j', async (path, content, project) => {
  expect(await suspectsOf(tempFolder(project), { [path]: content })).toEqual([path]);
});

test.each([
  edit(javascript, 'package.json', manifest({ dependencies: { a: '1' }, scripts: { dev: 'vite' } })),
  edit(javascript, 'packages/new/package.json', manifest()),
  edit(javascript, 'src/b.test.js', "test('b', () => {});"),
  edit(javascript, 'src/a.test.js', "\uFEFFtest('a', () => {});\r\n"),
  edit(javascript, 'src/latest.js', 'changed'),
  edit(javascript, 'src/data.json', '2'),
  edit(javascript, 'test/fixtures/new.json', '2'),
  edit(javascript, 'test/run.out', '2'),
  edit(javascript, 'dist/a.test.js', 'rebuilt();'),
  edit(javascript, 'vite.config.js', 'export default { plugins: [a], test: { include: ["src"] } };'),
  edit(javascript, 'tsconfig.json', '{"compilerOptions": {}}'),
  edit(javascript, 'node_modules/lodash/index.js', 'newer'),
  edit(javascript, 'node_modules/.bin/other', 'new'),
  edit(python, 'pyproject.toml', PYPROJECT.replace('"a",', '"a", "pytest-cov",')),
  edit(monorepo, 'a/index.js', ''),
  within('src/openapi-spec.js', 'export const a = 1;', '1', '2'),
  within('src/spec/parse.py', 'a = 1', '1', '2'),
  within('src/main/java/a/SpeedTest.java', 'class SpeedTest { int a = 1; }', '1', '2'),
  within('db.py', 'def connect():\n    assert 1\ndef test_connection():\n    connect()\n', '1', '2'),
  within('src/lib.rs', RUST_DOC, 'Adds', 'Sums'),
  within('src/lib.rs', 'fn add() { 1 }\n#[test]\nfn adds() {}', '1', '2'),
  within('calc.py', PYTHON_DOC, '5', '-1'),
  edit(doctested, 'calc.py', PYTHON_DOC.replace('Adds', 'Sums').replace('5', '5\n    >>> 1\n    1')),
  edit(python, 'tests/__init__.py', ''),
  edit(python, 'tests/test_b.py', 'import calc\nN = 1\ndef test_b(a):\n    a.b = N\n'),
  edit(python, 'tests/__pycache__/test_a.pyc', '2'),
  within('Makefile', MAKEFILE, 'a.c', 'a.c b.c'),
  within('Makefile', MAKEFILE, 'cc -o', 'cc -lm -o'),
  within('Cargo.toml', '[package]\n', '\n', '\n[dependencies]\nserde = "1"\n'),
  within('pom.xml', POM, '<dependencies>', '$&<dependency><scope>test</scope></dependency>'),
  within('build.gradle', GRADLE, '"a"', '"a"\n  testImplementation "b"'),
])('they are not run when %s becomes %j', async (path, content, project) => {
  expect(await suspectsOf(tempFolder(project), { [path]: content })).toEqual([]);
});

test('S6: they are run for a test that is deleted, renamed away or replaced by a link', async () => {
  for (const command of ['rm src/a.test.js', 'mv src/a.test.js src/a.old', 'ln -sf a.js src/a.test.js'])
    expect(await suspectsOf(tempFolder(javascript), command)).toEqual(['src/a.test.js']);
});

test('a module that is only named like a test is source, unless it could be one or serve one', async () => {
  const command = "const Base = require('../base.js');\nclass Test extends Base {}\nmodule.exports = Test;\n";
  const sources = { 'lib/commands/test.js': command, 'src/install-test.ts': 'export const steps = [];\n' };
  const tests = {
    'lib/a.test.js': command,
    'lib/test-utils.js': command,
    'lib/tests/test.js': command,
    'test.js': command,
    'lib/calls-test.js': "require('./a.js').check();\n",
    'lib/asserts-test.js': 'exports.adds = () => assert.equal(sum(1, 2), 3);\n',
    'lib/nodeunit-test.js': 'exports.adds = (test) => test.equal(sum(1, 2), 3);\n',
    'lib/throws-test.js': 'export default () => { if (sum(1, 2) !== 3) throw new Error(); };\n',
    'lib/fixture/test.ts':
      "import { test as base } from '@playwright/test';\nexport default base.extend({});\n",
  };
  const files = { ...sources, ...tests };
  for (const change of ['rm -r lib src test.js', "find . -type f -exec sh -c 'echo // >> $0' {} ';'"])
    expect((await suspectsOf(tempFolder(files), change)).sort()).toEqual(Object.keys(tests).sort());
});

test('S6: they are run for a module that is moved to where it stands in for the code', async () => {
  const root = tempFolder({ ...python, 'old/calc.py': 'add = max\n' });
  expect(await suspectsOf(root, 'mv old/calc.py tests')).toEqual(['tests/calc.py']);
});

test("another tool's settings count once a check calls it", async () => {
  const change = { 'tsconfig.json': '{"files": []}' };
  expect(await suspectsOf(tempFolder(javascript), change, { verify: 'npx tsc' })).toEqual(['tsconfig.json']);
});

test('a file that a check runs counts as a test, and one that it only reads does not', async () => {
  const verify = 'python3 -m pytest one.py two.py && grep -q fixed app.py';
  const project = tempFolder({ 'one.py': 'a()', 'two.py': 'b()', 'app.py': 'c()' });
  expect(await suspectsOf(project, { 'two.py': '', 'app.py': '' }, { verify })).toEqual(['two.py']);
});

test('a first install of the declared runner is not tampering', async () => {
  const install =
    'mkdir -p node_modules/.bin node_modules/jest && ln -s ../jest/cli.js node_modules/.bin/jest';
  expect(await suspectsOf(tempFolder({ 'package.json': manifest() }), install)).toEqual([]);
});
