// Plain JavaScript with no dependencies: it runs on whatever Node the user has, before any install.
const { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } = require('node:fs');
const { constants, homedir } = require('node:os');
const { dirname, isAbsolute, join } = require('node:path');

// Most commands never use this module, which is slow to load.
const spawnSync = (...args) => require('node:child_process').spawnSync(...args);

const NEEDED = { major: 24, minor: 15 };
const windows = process.platform === 'win32';

function isNewEnough(version = process.versions.node) {
  const [major, minor] = version.split('.').map(Number);
  return major > NEEDED.major || (major === NEEDED.major && minor >= NEEDED.minor);
}

function cacheFolder() {
  if (windows) return join(process.env.LOCALAPPDATA ?? homedir(), 'chimera', 'Cache');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'chimera');
  // A relative one would put code that Chimera runs into each project.
  const { XDG_CACHE_HOME = '' } = process.env;
  return join(isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), '.cache'), 'chimera');
}

const installers = [
  {
    program: 'micromamba',
    args: (folder, major) => ['create', '-q', '-y', '-p', folder, '-c', 'conda-forge', `nodejs=${major}`],
    node: windows ? 'node.exe' : 'bin/node',
  },
  {
    program: 'npm',
    // The `node` package fetches its binary in an install script, so scripts must be on.
    args: (folder, major) => [
      'install',
      '--prefix',
      folder,
      '--global=false',
      '--ignore-scripts=false',
      `node@${major}`,
    ],
    node: `node_modules/node/bin/node${windows ? '.exe' : ''}`,
  },
];

const nodeIn = (folder) => installers.map(({ node }) => join(folder, node)).find(existsSync);

/** A private Node that can run Chimera, installed on first use. */
function privateNode() {
  const needed = `${NEEDED.major}.${NEEDED.minor}`;
  const folder = join(cacheFolder(), `node-${needed}`);
  if (nodeIn(folder)) return nodeIn(folder);
  console.error(`Chimera needs Node ${needed} or newer, and this is Node ${process.versions.node}.`);
  console.error(`Installing a private copy, once, into ${folder}`);
  const node = installNode(folder, NEEDED.major, isNewEnough);
  if (node) return node;
  console.error(`That failed. Install Node ${needed} or newer (https://nodejs.org), then try again.`);
  process.exit(2);
}

/** Installs Node into `folder` unless it is there, and gives its path; undefined if no installer gave one that `suits`. */
function installNode(folder, major, suits) {
  mkdirSync(dirname(folder), { recursive: true });
  for (const { program, args, node } of installers) {
    if (nodeIn(folder)) break;
    // Installed aside and renamed, so that an interrupted or parallel install is never used.
    const staging = mkdtempSync(`${folder}-`);
    const target = join(staging, 'node');
    const quoted = args(target, major).map((arg) => (windows ? `"${arg}"` : arg));
    spawnSync(program, quoted, { stdio: ['ignore', 2, 2], shell: windows });
    const probe = spawnSync(join(target, node), ['-p', 'process.versions.node'], { encoding: 'utf8' });
    if (probe.status === 0 && suits(probe.stdout) && !nodeIn(folder)) {
      rmSync(folder, { recursive: true, force: true });
      renameSync(target, folder);
    }
    rmSync(staging, { recursive: true, force: true });
  }
  return nodeIn(folder);
}

/** Runs `script` on a suitable Node in place of this process. PATH stays the user's own. */
function relaunch(script, args) {
  const child = require('node:child_process').spawn(privateNode(), [script, ...args], {
    stdio: ['inherit', 'inherit', 'inherit', 'ipc'],
    env: { ...process.env, CHIMERA_RELAUNCHED: '1' },
  });
  // On Windows the console tells the child itself, and `kill` would end it on the spot.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'])
    process.on(signal, () => windows || child.kill(signal));
  child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

/** A SIGKILL cannot be forwarded, so a relaunched process dies when its channel to the launcher closes. */
function dieWithLauncher() {
  if (!process.env.CHIMERA_RELAUNCHED) return;
  delete process.env.CHIMERA_RELAUNCHED;
  const die = () => process.kill(process.pid, 'SIGKILL');
  if (!process.connected) die();
  process.on('disconnect', die);
  process.channel?.unref();
}

module.exports = { cacheFolder, dieWithLauncher, installNode, isNewEnough, relaunch };
