import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';

const toolPath = () =>
  [dirname(process.execPath), resolve('node_modules/.bin'), process.env.PATH].join(delimiter);

/** A step that has failed, and has said why. */
export class StepFailure extends Error {
  constructor(status = 1) {
    super();
    this.status = status;
  }
}

function fail(message) {
  console.error(message);
  throw new StepFailure();
}

async function run(program, args, options) {
  const [status] = await once(spawn(program, args, { stdio: 'inherit', ...options }), 'exit').catch((error) =>
    fail(`Could not run ${program}: ${error.message}`),
  );
  if (status !== 0) throw new StepFailure(status ?? 1);
}

/** Waits for all steps, also when one fails, so that no installer is left running. */
export async function together(...steps) {
  await Promise.allSettled(steps);
  await Promise.all(steps);
}

export const node = (...args) => run(process.execPath, args);

/** Runs a development tool, with the Node that runs this script first on PATH. */
export function tool(program, args = [], options = {}) {
  const env = { ...process.env, PATH: toolPath() };
  if (process.platform !== 'win32') return run(program, args, { ...options, env });
  // Only a shell starts a .cmd launcher, and Node quotes nothing for one.
  return run([program, ...args.map((arg) => `"${arg}"`)].join(' '), [], { ...options, env, shell: true });
}

/** An npm command hands its flags down to the npm commands of its scripts. These take them back. */
const WHOLE_AND_LOCAL = [
  '--global=false',
  '--location=project',
  '--dry-run=false',
  '--include=dev',
  '--include=optional',
];

/** Installs a folder's packages, unless that lockfile is already installed. */
export async function installPackages(folder) {
  const wanted = createHash('sha256')
    .update(readFileSync(join(folder, 'package-lock.json')))
    .digest('hex');
  const stamp = join(folder, 'node_modules', '.installed-lockfile');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  console.error(`Installing packages in ${resolve(folder)}`);
  // The agents need their install scripts; the root's would only run `prepare` again.
  const flags = [`--ignore-scripts=${folder === '.'}`, '--prefer-offline', '--no-audit', '--loglevel=error'];
  // Stdout is left to the command, such as `npm pack --json`.
  await tool('npm', ['ci', '--prefix', folder, ...WHOLE_AND_LOCAL, ...flags], { stdio: ['inherit', 2, 2] });
  writeFileSync(stamp, wanted);
}

export const build = () =>
  together(tool('tsdown', ['--log-level', 'warn']), tool('vite', ['build', '--logLevel', 'warn']));

export const inCache = (name) =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'chimera', name);

/** The tests of git's reftable format need a git that has it, which many systems' own does not. */
export const NEW_GIT = inCache('git-2.56');
/** Test runners that Debian lacks, or has in too old a version. */
export const RUNNERS = inCache('runners-1');

export async function installCondaPackages() {
  await installFromConda(NEW_GIT, 'git', ['git=2.56']);
  await installFromConda(RUNNERS, 'uv', ['deno=2', 'go-nocgo=1.26', 'just=1', 'nox', 'tox=4', 'uv']);
}

async function installFromConda(folder, program, packages) {
  if (existsSync(join(folder, 'bin', program))) return;
  if (spawnSync('micromamba', ['--version']).status !== 0) {
    fail(
      `The tests need ${packages.join(', ')} from conda-forge, and micromamba to install that. Install micromamba first: https://mamba.readthedocs.io`,
    );
  }
  console.error(`Installing ${packages.join(', ')} from conda-forge in ${folder}`);
  await run('micromamba', ['create', '-qy', '-p', folder, '-c', 'conda-forge', ...packages]);
}

/** `needed` maps a Debian package to a command that succeeds when it is present. */
export function installSystemPackages(needed) {
  const missing = Object.keys(needed).filter((name) => spawnSync(needed[name], { shell: true }).status !== 0);
  if (missing.length === 0) return;
  if (spawnSync('apt-get', ['--version']).status !== 0) {
    fail(`The tests need these programs (Debian's names). Install them first: ${missing.join(' ')}`);
  }
  console.error(`Installing from Debian: ${missing.join(' ')}`);
  const [program, ...apt] = [
    ...(process.getuid() === 0 ? [] : ['sudo']),
    'env',
    'DEBIAN_FRONTEND=noninteractive',
    'apt-get',
    '-qq',
  ];
  for (const args of [['update'], ['install', '-y', '--no-install-recommends', ...missing]])
    if (spawnSync(program, [...apt, ...args], { stdio: 'inherit' }).status !== 0)
      fail(`apt-get ${args[0]} failed.`);
}
