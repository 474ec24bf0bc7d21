// The benchmark's trees. Each is a committed repository, built once into the user's cache folder.
import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder } from '../bin/runtime.js';
import { installSystemPackages } from '../scripts/steps.js';

export type TreeName = 'SMALL' | 'JS' | 'LARGE';

const LINUX = '/usr/src/linux-source-6.1.tar.xz';
const JS_PACKAGES = { 'react-scripts': '5.0.1', react: '18.3.1', 'react-dom': '18.3.1', typescript: '4.9.5' };

/** Runs git, or a shell for it, with none of the user's own settings. */
export const git = (cwd: string, args: string[], env: NodeJS.ProcessEnv = {}, program = 'git') =>
  execFileSync(program, args, {
    cwd,
    encoding: 'utf8',
    maxBuffer: Infinity,
    stdio: 'pipe',
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', ...env },
  }).trim();

function unpackLinux(folder: string, ...members: string[]) {
  installSystemPackages({ 'linux-source-6.1': `test -f ${LINUX}`, 'xz-utils': 'xz --version' });
  const paths = members.map((member) => `linux-source-6.1/${member}`);
  execFileSync('tar', ['-xf', LINUX, '--no-same-owner', '--strip-components=1', '-C', folder, ...paths]);
  // Debian's last lines ignore everything.
  const rules = join(folder, '.gitignore');
  writeFileSync(rules, readFileSync(rules, 'utf8').replace(/^(\/\*|!\/debian\/)\n/gm, ''));
}

const builders: Record<TreeName, (folder: string) => void> = {
  LARGE: unpackLinux,
  SMALL: (folder) => unpackLinux(folder, 'fs', '.gitignore'),
  JS(folder) {
    for (const name of ['fs', '.gitignore'])
      cpSync(join(benchTree('SMALL'), name), join(folder, name), { recursive: true });
    appendFileSync(join(folder, '.gitignore'), 'node_modules/\n');
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies: JS_PACKAGES }));
    execFileSync('npm', [
      'install',
      '--prefix',
      folder,
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
      '--loglevel=error',
    ]);
  },
};

/** The tree's folder, as it was committed. Call it again to take back what a benchmark changed. */
export function benchTree(name: TreeName): string {
  const folder = join(cacheFolder(), 'bench-trees', name);
  if (!existsSync(folder)) {
    console.error(`Building the ${name} tree in ${folder}`);
    const unfinished = `${folder}.unfinished`;
    rmSync(unfinished, { recursive: true, force: true });
    mkdirSync(unfinished, { recursive: true });
    builders[name](unfinished);
    git(unfinished, ['init', '-q', '-b', 'main']);
    // Straight into a pack, as a clone has its objects.
    git(unfinished, ['-c', 'core.bigFileThreshold=1', 'add', '-A']);
    git(unfinished, [
      '-c',
      'user.name=Bench',
      '-c',
      'user.email=bench@example.com',
      '-c',
      'gc.auto=0',
      'commit',
      '-qm',
      name,
    ]);
    git(unfinished, ['repack', '-adq', '--window=0']);
    renameSync(unfinished, folder);
  }
  git(folder, ['reset', '-q', '--hard']);
  git(folder, ['clean', '-qfd']);
  return realpathSync(folder);
}

const USUAL_CHANGES = 13;

export function expectUsual(changes: unknown[]) {
  if (changes.length !== USUAL_CHANGES)
    throw new Error(`Saw ${changes.length} changes, not ${USUAL_CHANGES}.`);
}

/** Each call of the result gives another usual turn, as a command: it edits 10 files, adds 2 and deletes 1. */
export function usualTurns(tree: string): () => string[] {
  const sources = git(tree, ['ls-files', '-z', '*.c']).split('\0').filter(Boolean);
  const stride = Math.floor(sources.length / USUAL_CHANGES);
  let round = 0;
  return () => {
    const offset = (round++ * 7919) % stride;
    const [deleted, first, second, ...edited] = Array.from(
      { length: USUAL_CHANGES },
      (_, index) => sources[index * stride + offset],
    );
    const added = [first, second].map(
      (path) => `${dirname(path)}/added_${round}_${path === first ? 'a' : 'b'}.c`,
    );
    return [
      'sh',
      '-c',
      `rm -f "$1"; shift; for file; do echo "int turn_${round};" >> "$file"; done`,
      'sh',
      deleted,
      ...added,
      ...edited,
    ];
  };
}

export const runIn = (tree: string, [program, ...args]: string[]) =>
  execFileSync(program, args, { cwd: tree });
