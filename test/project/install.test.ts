import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { installNode } from '../../bin/runtime.js';
import { AS_NORMAL_USER, CHECKOUT } from '../support/cli.ts';
import { describeTree, git, readText, tempFolder, tempRepository } from '../support/tree.ts';

const execute = promisify(execFile);
// Downloads use the developer's own registry settings and caches.
const { homedir } = userInfo();
const downloads = {
  npm_config_userconfig: join(homedir, '.npmrc'),
  npm_config_cache: join(homedir, '.npm'),
  MAMBA_ROOT_PREFIX: join(homedir, '.local/share/mamba'),
};
const nodeFolders = { 24: dirname(process.execPath) };
const sources = {};
let tarballs;
let packed;

const withNode = (major) => ({ ...process.env, PATH: `${nodeFolders[major]}:${process.env.PATH}` });

/** Installs with the npm that comes with that Node. */
async function install(source, scope, major, folder = tempFolder({ 'package.json': '{}' })) {
  const global = scope === 'globally';
  const flags = ['--prefer-offline', '--no-audit', ...(global ? ['--global', '--prefix', folder] : [])];
  await execute('npm', ['install', ...flags, sources[source]], { cwd: folder, env: withNode(major) });
  return {
    folder,
    root: join(folder, global ? 'lib' : '', 'node_modules/chimera'),
    program: join(folder, global ? 'bin' : 'node_modules/.bin', 'chimera'),
  };
}

beforeAll(async () => {
  Object.assign(process.env, downloads);
  // The suite's start-up snapshot fits only the Node that runs it.
  delete process.env.NODE_OPTIONS;
  const folder = tempFolder();
  const pack = ['pack', '--json', '--ignore-scripts', '--pack-destination', folder];
  [packed] = JSON.parse((await execute('npm', pack, { cwd: CHECKOUT })).stdout);
  sources.tarball = join(folder, packed.filename);

  const repository = tempFolder();
  git(repository, 'init', '-q');
  git(repository, '--work-tree', CHECKOUT, 'add', '-A');
  git(repository, 'commit', '-qm', 'The present files');
  sources.git = `git+${pathToFileURL(repository)}`;

  nodeFolders[20] = dirname(
    installNode(join(CHECKOUT, 'node_modules/.cache/node-20'), 20, (version) => version.startsWith('20.')),
  );
  tarballs = { 20: await install('tarball', 'locally', 20), 24: await install('tarball', 'globally', 24) };
}, 300_000);

const [unshare, ...asNormalUser] = AS_NORMAL_USER;
const installed = (major, args, cwd = tempFolder(), { program } = tarballs[major]) =>
  execute(unshare, [...asNormalUser, program, ...args], { cwd, env: withNode(major) });

test('the package holds only what it needs', () => {
  const tops = new Set(packed.files.map(({ path }) => /^(node_modules\/)?[^/]+/.exec(path)[0]));
  expect([...tops].toSorted()).toEqual([
    'CHANGELOG.md',
    'README.md',
    'bin',
    'dist',
    'node_modules/web-tree-sitter',
    'package.json',
  ]);
  expect(packed.files.map(({ path }) => path)).toEqual(
    expect.arrayContaining(['dist/LICENSES.txt', 'dist/web/index.html']),
  );
});

test('on Node 20 the launcher installs a private Node once, and says so', async () => {
  expect((await installed(20, ['--version'])).stderr).toMatch(
    /needs Node 24\.15 or newer, and this is Node 20/,
  );
  expect(await installed(20, ['--version'])).toMatchObject({ stdout: `${packed.version}\n`, stderr: '' });
}, 300_000);

test.each([20, 24])(
  'installed, with Node %i on PATH, as a normal user: demo, exec, undo and app',
  async (major) => {
    expect((await installed(major, ['demo'])).stdout).toMatch(/passed[^]*Undone/);

    const cwd = tempRepository({ 'a.txt': 'a\n' });
    const before = describeTree(cwd);
    await installed(major, ['exec', '--', 'sh', '-c', 'node --version > a.txt'], cwd);
    expect(readText(cwd, 'a.txt')).toMatch(`v${major}.`);
    await installed(major, ['undo'], cwd);
    expect(describeTree(cwd)).toEqual(before);

    const { DISPLAY: _x, WAYLAND_DISPLAY: _wayland, ...headless } = withNode(major);
    const app = spawn(unshare, [...asNormalUser, tarballs[major].program, 'app', '--json', '--port', '0'], {
      cwd,
      env: headless,
    });
    onTestFinished(() => void app.kill());
    const { url } = JSON.parse((await once(app.stdout, 'data'))[0]);
    expect(await (await fetch(url)).text()).toContain('<title>Chimera');
    app.kill();
    await once(app, 'close');
  },
);

test('A6: a SIGKILL of the launcher on Node 20 ends Chimera and its command', async () => {
  const cwd = tempFolder();
  const launcher = spawn(tarballs[20].program, ['exec', '--', 'sh', '-c', 'touch started; exec sleep 100'], {
    cwd,
    env: withNode(20),
  });
  launcher.stdout.resume();
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);
  launcher.kill('SIGKILL');
  // The command shares this pipe, so it closes only when all three are gone.
  await once(launcher.stdout, 'close');
  expect(JSON.parse((await installed(20, ['show', '--json'], cwd)).stdout).stopped_reason).toBe(
    'interrupted',
  );
  expect(readdirSync(cwd)).toEqual(['started']);
}, 60_000);

test.each([
  ['tarball', 'globally', 20],
  ['tarball', 'locally', 24],
  ['git', 'globally', 20],
  ['git', 'locally', 20],
  ['git', 'locally', 24],
  ['git', 'globally', 24, 'over an earlier install'],
])(
  'an install from %s, %s, on Node %i is whole and runs a turn',
  async (source, scope, major, overEarlier) => {
    const place = await install(source, scope, major, overEarlier && tarballs[major].folder);
    expect(lstatSync(place.root).isDirectory()).toBe(true);
    const { dependencies } = JSON.parse(readText(place.root, 'package.json'));
    const isIn = (folder, path) => existsSync(join(folder, path));
    const missing = [
      ...['dist/main.cjs', 'dist/web/index.html', 'dist/client/index.d.ts'].filter(
        (path) => !isIn(place.root, path),
      ),
      ...Object.keys(dependencies)
        .map((name) => `node_modules/${name}/package.json`)
        .filter((path) => !isIn(place.root, path) && !isIn(place.folder, path)),
    ];
    expect(missing).toEqual([]);

    const { stdout } = await installed(major, ['exec', '--json', '--', 'touch', 'a'], tempFolder(), place);
    expect(JSON.parse(stdout).changes).toMatchObject([{ path: 'a' }]);
    const useClient = ['--input-type=module', '-e', "import { createClient } from 'chimera'"];
    await execute('node', useClient, {
      cwd: scope === 'globally' ? place.root : place.folder,
      env: withNode(major),
    });
  },
  600_000,
);
