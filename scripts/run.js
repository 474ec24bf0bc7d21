// The npm scripts. Each does its own set-up, on a Node that is new enough.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { dieWithLauncher, isNewEnough, relaunch } from '../bin/runtime.js';
import { build, installCondaPackages, installPackages, installSystemPackages, node, tool } from './steps.js';

const [name, ...args] = process.argv.slice(2);

const scripts = {
  build() {
    installPackages('.');
    build();
  },
  // npm has just installed the packages when it runs this.
  prepare: build,
  // In this process, so that a signal to it stops the server too.
  start() {
    scripts.build();
    process.argv.splice(2, 1);
    return import('../bin/chimera.js');
  },
  test() {
    setUpRealParts();
    tool('vitest', 'run', ...args);
  },
  bench() {
    setUpRealParts();
    node('bench/main.ts', ...args);
  },
  check() {
    installPackages('.');
    tool('tsc', '-p', '.');
    tool('tsc', '-p', 'src/web');
    tool('oxlint', '--deny-warnings');
    tool('oxfmt', '--check');
    tool('depcruise', 'src');
    tool('knip');
  },
  async docs() {
    installPackages('.');
    (await import('./reference/pages.js')).writeReference();
  },
  format() {
    installPackages('.');
    tool('oxfmt');
  },
};

function setUpRealParts() {
  scripts.build();
  installPackages('test/agents');
  installPackages('test/runners');
  installSystemPackages(JSON.parse(readFileSync('test/system-packages.json', 'utf8')));
  installCondaPackages();
}

if (isNewEnough()) {
  dieWithLauncher();
  process.chdir(fileURLToPath(new URL('..', import.meta.url)));
  await scripts[name]();
} else {
  relaunch(fileURLToPath(import.meta.url), [name, ...args]);
}
