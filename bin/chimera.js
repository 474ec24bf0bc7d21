#!/usr/bin/env node
import module from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheFolder, dieWithLauncher, isBuilt, isNewEnough, relaunch } from './runtime.js';

if (!isBuilt()) {
  console.error('Chimera is not built yet. Run `npm run build` in its folder.');
  process.exitCode = 2;
} else if (isNewEnough()) {
  dieWithLauncher();
  module.enableCompileCache(join(cacheFolder(), 'compiled'));
  await import('../dist/main.js');
} else {
  relaunch(fileURLToPath(import.meta.url), process.argv.slice(2));
}
