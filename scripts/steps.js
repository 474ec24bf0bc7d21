import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';

const toolPath = () =>
  [dirname(process.execPath), resolve('node_modules/.bin'), process.env.PATH].join(delimiter);

function run(program, args, options) {
  const { status, error } = spawnSync(program, args, { stdio: 'inherit', ...options });
  if (error) console.error(`Could not run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

export const node = (...args) => run(process.execPath, args);

/** Runs a development tool, with the Node that runs this script first on PATH. */
export function tool(program, ...args) {
  const env = { ...process.env, PATH: toolPath() };
  if (process.platform !== 'win32') return run(program, args, { env });
  // Only a shell starts a .cmd launcher, and Node quotes nothing for one.
  run([program, ...args.map((arg) => `"${arg}"`)].join(' '), [], { env, shell: true });
}

/** Installs a folder's packages, unless that lockfile is already installed. */
export function installPackages(folder) {
  const wanted = createHash('sha256')
    .update(readFileSync(join(folder, 'package-lock.json')))
    .digest('hex');
  const stamp = join(folder, 'node_modules', '.installed-lockfile');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;
  console.error(`Installing packages in ${resolve(folder)}`);
  // The agents need their install scripts; the root's would only run `prepare` again.
  tool(
    'npm',
    'ci',
    '--prefix',
    folder,
    '--include=dev',
    '--loglevel=error',
    `--ignore-scripts=${folder === '.'}`,
  );
  writeFileSync(stamp, wanted);
}

export function build() {
  tool('tsdown', '--log-level', 'warn');
  tool('vite', 'build', '--logLevel', 'warn');
}

const inCache = (name) => join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'chimera', name);

/** The tests of git's reftable format need a git that has it, which many systems' own does not. */
export const NEW_GIT = inCache('git-2.56');
/** Test runners that Debian lacks, or has in too old a version. */
export const RUNNERS = inCache('runners-1');

export function installCondaPackages() {
  installFromConda(NEW_GIT, 'git', ['git=2.56']);
  installFromConda(RUNNERS, 'uv', ['deno=2', 'go-nocgo=1.26', 'just=1', 'nox', 'tox=4', 'uv']);
}

function installFromConda(folder, program, packages) {
  if (existsSync(join(folder, 'bin', program))) return;
  if (spawnSync('micromamba', ['--version']).status !== 0) {
    console.error(
      `The tests need ${packages.join(', ')} from conda-forge, and micromamba to install that. Install micromamba first: https://mamba.readthedocs.io`,
    );
    process.exit(1);
  }
  console.error(`Installing ${packages.join(', ')} from conda-forge in ${folder}`);
  run('micromamba', ['create', '-qy', '-p', folder, '-c', 'conda-forge', ...packages]);
}

/** `needed` maps a Debian package to a command that succeeds when it is present. */
export function installSystemPackages(needed) {
  const missing = Object.keys(needed).filter((name) => spawnSync(needed[name], { shell: true }).status !== 0);
  if (missing.length === 0) return;
  if (spawnSync('apt-get', ['--version']).status !== 0) {
    console.error(`The tests need these programs (Debian's names). Install them first: ${missing.join(' ')}`);
    process.exit(1);
  }
  console.error(`Installing from Debian: ${missing.join(' ')}`);
  const [program, ...apt] = [
    ...(process.getuid() === 0 ? [] : ['sudo']),
    'env',
    'DEBIAN_FRONTEND=noninteractive',
    'apt-get',
    '-qq',
  ];
  run(program, [...apt, 'update']);
  run(program, [...apt, 'install', '-y', '--no-install-recommends', ...missing]);
}
