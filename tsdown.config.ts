import { globSync } from 'node:fs';
import { basename } from 'node:path';
import license from 'rollup-plugin-license';
import { defineConfig, type UserConfig } from 'tsdown';
import { builtinImports } from './scripts/builtin-imports.js';

const LISTENER = 'src/sandbox/write-log/listener.entry.ts';

// A `*.entry.ts` file starts a worker or a process of its own. See `entryFile` in platform/paths.ts.
const entries = globSync('src/**/*.entry.ts', { exclude: [LISTENER] }).map((file) => [
  basename(file, '.ts'),
  file,
]);

// Libraries are bundled, since resolving and reading hundreds of files would dominate start-up.
const bundled = {
  fixedExtension: false,
  // Neither says anything that a user of `npm start` could act on.
  suppressWarnings: ['TypeScript Go is experimental', 'PLUGIN_TIMINGS'],
  inputOptions: { resolve: { mainFields: ['module', 'main'] } },
};

const program = {
  ...bundled,
  platform: 'node',
  target: 'node24',
  dts: false,
  deps: { alwaysBundle: [/^zod(\/|$)/], onlyBundle: false },
  // The ACP SDK then yields by setImmediate. Its `port.onmessage` makes Node load all of fetch, some 50 ms.
  define: { 'typeof MessageChannel': '"undefined"' },
} satisfies UserConfig;

// What every turn loads is two files, not sixty. Workers are built apart, so that they do not load those.
const groups = [
  { name: 'commands', priority: 1, test: /src[\\/]cli[\\/]program\.ts$/ },
  { name: 'turn', test: /src[\\/]cli[\\/]commands[\\/](exec|run)\.ts$/ },
];

export default defineConfig([
  {
    ...program,
    entry: { main: 'src/cli/main.ts' },
    clean: ['dist/*.js'],
    outputOptions: { codeSplitting: { groups } },
    plugins: [builtinImports, license({ thirdParty: { output: 'dist/LICENSES.txt' } })],
  },
  {
    ...program,
    entry: Object.fromEntries(entries),
    clean: false,
    outputOptions: { chunkFileNames: 'entry-[name]-[hash].js' },
    plugins: [builtinImports, license({ thirdParty: { output: 'dist/LICENSES-workers.txt' } })],
  },
  // Every turn waits for this thread, and one file of CommonJS starts soonest.
  { ...program, entry: [LISTENER], format: 'cjs', clean: false, checks: { legacyCjs: false } },
  {
    ...bundled,
    entry: { index: 'src/client/index.ts' },
    outDir: 'dist/client',
    platform: 'neutral',
    dts: true,
    deps: { onlyBundle: false },
  },
]);
