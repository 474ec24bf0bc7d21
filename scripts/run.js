// The npm scripts. Each does its own set-up, on a Node that is new enough.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { dieWithLauncher, isNewEnough, relaunch } from '../bin/runtime.js';
import { isInnerInstall, removeGlobalLink } from './git-install.js';
import {
  build,
  installCondaPackages,
  installPackages,
  installSystemPackages,
  node,
  StepFailure,
  together,
  tool,
} from './steps.js';

const [name, ...args] = process.argv.slice(2);

const scripts = {
  packages: () => installPackages('.'),
  systemPackages: async () =>
    installSystemPackages(JSON.parse(readFileSync('test/system-packages.json', 'utf8'))),
  async build() {
    await scripts.packages();
    await build();
  },
  async prepare() {
    if (isInnerInstall()) return removeGlobalLink();
    // `npm install` has just installed the packages. `npm link`, `npm pack` and a global install have not.
    if (!existsSync('node_modules/tsdown')) await scripts.packages();
    await build();
  },
  // In this process, so that a signal to it stops the server too.
  async start() {
    await scripts.build();
    process.argv.splice(2, 1);
    await import('../bin/chimera.js');
  },
  async test() {
    await setUpRealParts();
    await tool('vitest', ['run', ...args]);
  },
  async bench() {
    await setUpRealParts();
    await node('bench/main.ts', ...args);
  },
  async check() {
    await scripts.packages();
    await tool('tsc', ['-p', '.']);
    await tool('tsc', ['-p', 'src/web']);
    await tool('oxlint', ['--deny-warnings']);
    await tool('oxfmt', ['--check']);
    await tool('depcruise', ['src']);
    await tool('knip');
    // Again without the tests, whose imports would keep dead code alive.
    await tool('knip', ['--production', '--include', 'files,exports,types']);
  },
  async docs() {
    await scripts.packages();
    (await import('./reference/pages.js')).writeReference();
  },
  async format() {
    await scripts.packages();
    await tool('oxfmt');
  },
};

const setUpRealParts = () =>
  together(
    scripts.build(),
    installPackages('test/agents'),
    installPackages('test/runners'),
    installCondaPackages(),
    // In a process of its own, since it blocks.
    node('scripts/run.js', 'systemPackages'),
  );

if (isNewEnough()) {
  dieWithLauncher();
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  await scripts[name]().catch((error) => {
    if (!(error instanceof StepFailure)) throw error;
    process.exitCode = error.status;
  });
} else {
  relaunch(fileURLToPath(import.meta.url), [name, ...args]);
}
