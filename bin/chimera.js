#!/usr/bin/env node
// This folder is CommonJS, which Node starts sooner than a module.
const { join } = require('node:path');
const { cacheFolder, dieWithLauncher, isNewEnough, relaunch } = require('./runtime.js');

const main = join(__dirname, '../dist/main.cjs');
const args = process.argv.slice(2);

if (!require('node:fs').existsSync(main)) {
  console.error('Chimera is not built yet. Run `npm run build` in its folder.');
  process.exitCode = 2;
} else if (isNewEnough()) {
  dieWithLauncher();
  const command = args.find((arg) => /^[a-z]{1,12}$/.test(arg)) ?? 'app';
  require('./code-cache.js').runBundle(main, join(cacheFolder(), 'compiled'), command);
} else {
  relaunch(__filename, args);
}
