import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { NEW_GIT, RUNNERS } from './scripts/steps.js';
import { quickStartOption } from './test/support/quick-start.ts';
import { SlowestFirst } from './test/support/slowest-first.ts';

const root = import.meta.dirname;
const files = globSync('test/**/*.test.ts', { cwd: root, exclude: ['**/node_modules'] });
/** Node itself loads a test file in half the time, unless that replaces a module or imports the screen's. */
const needsVite = (file: string) => /vi\.mock\(|\/src\/web\//.test(readFileSync(join(root, file), 'utf8'));

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'node',
          include: files.filter((file) => !needsVite(file)),
          experimental: { viteModuleRunner: false, nodeLoader: false },
        },
      },
      { extends: true, test: { name: 'vite', include: files.filter(needsVite) } },
    ],
    // The compile cache is for the workers. `isolate.ts` keeps it from the programs that tests start.
    env: {
      NEW_GIT,
      RUNNERS,
      NODE_OPTIONS: quickStartOption(),
      NODE_COMPILE_CACHE: join(root, 'node_modules/.cache/compiled-tests'),
    },
    setupFiles: ['test/support/isolate.ts'],
    // Most tests wait on real processes and the disk, so it takes this many to keep two cores busy.
    maxWorkers: 5,
    sequence: { sequencer: SlowestFirst },
    testTimeout: 240_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
