import { defineConfig } from 'vitest/config';
import { NEW_GIT, RUNNERS } from './scripts/steps.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**'],
    env: { NEW_GIT, RUNNERS },
    setupFiles: ['test/support/isolate.ts'],
    // Most tests wait on real processes, so more workers than cores still pays.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
