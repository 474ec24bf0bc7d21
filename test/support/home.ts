import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

const COMPILED = join(import.meta.dirname, '../../node_modules/.cache/compiled-commands');

/** All homes share the launcher's compiled code, so that each need not compile every command anew. */
export function makeHome(home) {
  for (const folder of [COMPILED, join(home, '.cache/chimera')]) mkdirSync(folder, { recursive: true });
  symlinkSync(COMPILED, join(home, '.cache/chimera/compiled'));
}
