import { execSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { failingProject, git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { RUNNERS_PATH } from './turn.ts';

const green = { ...failingProject, 'sum.js': 'export const sum = (a, b) => a + b;\n', 'README.md': '' };
const python = {
  'pyproject.toml': '[tool.pytest.ini_options]\n',
  'src/cart.py': 'def total():\n    return 1\n',
  'tests/test_cart.py': 'from cart import total\ndef test_total():\n    assert total() == 1\n',
  '.gitignore': '.venv\n__pycache__\n',
};

const verdictOf = async (cwd, command, { flags = [], env } = {}) =>
  (await chimeraJson(['exec', ...flags, '--', 'sh', '-c', command], { cwd, env })).json.verdict;

test('changed source that no check opened is named, and where that is all of it, detected checks abstain', async () => {
  const cwd = tempRepository(green);
  expect(await verdictOf(cwd, 'echo >> sum.js; echo "(" > new.js')).toMatchObject({
    state: 'passed',
    unread: ['new.js'],
  });
  expect(await verdictOf(cwd, 'echo >> new.js; echo >> page.vue; echo >> README.md')).toMatchObject({
    state: 'abstained',
    reason: expect.stringContaining('opened none of the changed source: new.js, page.vue'),
  });
  expect(await verdictOf(cwd, 'echo >> README.md')).toMatchObject({ state: 'passed', unread: [] });
  expect(await verdictOf(cwd, 'echo >> new.js', { flags: ['--verify', 'true'] })).toMatchObject({
    state: 'passed',
    unread: ['new.js'],
  });
});

test.each(['auto', 'off'])(
  "V3: tests that load the main checkout's code are no pass in a worktree, with the sandbox %s",
  async (sandbox) => {
    const main = tempRepository({
      ...python,
      'src/other.py': '',
      'tests/conftest.py': 'open("src/other.py")\n',
    });
    execSync('/usr/bin/python3 -m venv --system-site-packages --without-pip .venv', { cwd: main });
    writeFiles(main, {
      [`${globSync('.venv/lib/*/site-packages', { cwd: main })[0]}/cart.pth`]: join(main, 'src'),
    });
    const cwd = join(tempFolder(), 'worktree');
    git(main, 'worktree', 'add', '-q', cwd);
    const env = { VIRTUAL_ENV: join(main, '.venv'), PATH: `${main}/.venv/bin:${RUNNERS_PATH}` };
    // One changed file is opened where it should be.
    const breaks = 'sed -i s/1/22/ src/cart.py; echo >> src/other.py';
    expect(await verdictOf(cwd, breaks, { env, flags: ['--sandbox', sandbox] })).toMatchObject({
      state: 'abstained',
      unread: ['src/cart.py'],
      reason: expect.stringContaining(`loaded other files: ${main}/src/cart.py in place of src/cart.py`),
    });
  },
);

test("V3: a worktree's linked node_modules leads to the main checkout, and without one its files are other people's", async () => {
  const main = tempRepository({ ...green, 'other.js': '', '.gitignore': 'node_modules\n' });
  const cwd = join(tempFolder(), 'worktree');
  git(main, 'worktree', 'add', '-q', cwd);
  writeFiles(cwd, { 'other.test.js': `import '${main}/other.js';` });
  const edit = 'echo >> sum.js; echo >> other.js';
  const flags = ['--allow-read', main];
  expect(await verdictOf(cwd, edit, { flags })).toMatchObject({ state: 'passed', unread: ['other.js'] });
  execSync(`mkdir ${main}/node_modules; ln -s ${main}/node_modules`, { cwd });
  expect((await verdictOf(cwd, edit, { flags })).reason).toContain(`${main}/other.js in place of other.js`);
});

test("a cache that the turn's own test run has filled hides no file: Python's in the workspace, make's in the copy", async () => {
  const env = { PATH: RUNNERS_PATH, PYTHONPATH: 'src' };
  const tested = 'echo >> src/cart.py; python3 -m pytest -q';
  expect(await verdictOf(tempRepository(python), tested, { env, flags: ['--sandbox', 'off'] })).toMatchObject(
    {
      state: 'passed',
      unread: [],
    },
  );

  const cwd = tempRepository({
    Makefile: 'test: out\nout: main.c\n\tcp main.c out\n',
    'main.c': '',
    '.gitignore': 'out',
  });
  const built = 'echo >> main.c; make';
  expect(await verdictOf(cwd, built)).toMatchObject({ state: 'passed', unread: [] });
  expect(await verdictOf(cwd, built, { flags: ['--sandbox', 'off'] })).toMatchObject({
    state: 'passed',
    unread: null,
  });
});
