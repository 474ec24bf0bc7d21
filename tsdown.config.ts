import { globSync } from 'node:fs';
import { basename } from 'node:path';
import license from 'rollup-plugin-license';
import { defineConfig, type UserConfig } from 'tsdown';
import { lazyBuiltins } from './scripts/lazy-builtins.js';

const LISTENER = 'src/sandbox/write-log/listener.entry.ts';
// OpenCode loads its plugin as a module, and stored conversations name the demo agent's file.
const MODULES = [
  'src/terminals/agents/opencode-plugin.entry.ts',
  'src/executors/acp/demo/demo-agent.entry.ts',
];

// A `*.entry.ts` file starts a worker or a process of its own. See `entryFile` in platform/paths.ts.
const entries = globSync('src/**/*.entry.ts', { exclude: [LISTENER, ...MODULES] }).map((file) => [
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
  // It starts sooner than a module, and `bin/code-cache.js` can load it.
  format: 'cjs',
  checks: { legacyCjs: false },
  platform: 'node',
  target: 'node24',
  dts: false,
  deps: { alwaysBundle: [/^zod(\/|$)/], onlyBundle: false },
  // The ACP SDK then yields by setImmediate. Its `port.onmessage` makes Node load all of fetch, some 50 ms.
  define: { 'typeof MessageChannel': '"undefined"' },
} satisfies UserConfig;

const output = { strict: true, dynamicImportInCjs: false };

// What every turn loads is two files, not sixty. Workers are built apart, so that they do not load those.
const groups = [
  {
    name: 'commands',
    priority: 1,
    test: /src[\\/](cli[\\/](program|output|render[\\/]error)|sandbox[\\/]write-log[\\/]thread)\.ts$/,
  },
  { name: 'turn', test: /src[\\/]cli[\\/]commands[\\/](exec|run)\.ts$/ },
];

export default defineConfig([
  {
    ...program,
    entry: { main: 'src/cli/main.ts' },
    clean: ['dist/*.js', 'dist/*.cjs'],
    outputOptions: { ...output, codeSplitting: { groups } },
    plugins: [lazyBuiltins, license({ thirdParty: { output: 'dist/LICENSES.txt' } })],
  },
  {
    ...program,
    entry: Object.fromEntries(entries),
    clean: false,
    outputOptions: { ...output, chunkFileNames: 'entry-[name]-[hash].cjs' },
    plugins: [lazyBuiltins, license({ thirdParty: { output: 'dist/LICENSES-workers.txt' } })],
  },
  // Every turn waits for this thread, and one file starts soonest.
  { ...program, entry: [LISTENER], clean: false, outputOptions: output, plugins: [lazyBuiltins] },
  ...MODULES.map((entry) => ({ ...program, entry, clean: false, format: 'esm' as const })),
  {
    ...bundled,
    entry: { index: 'src/client/index.ts' },
    outDir: 'dist/client',
    platform: 'neutral',
    dts: true,
    deps: { onlyBundle: false },
  },
]);
