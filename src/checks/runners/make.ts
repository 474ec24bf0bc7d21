import { MAKEFILES, makeRules } from '../manifest.ts';
import type { Folder } from '../packages/snapshot-folder.ts';
import type { Runner } from './runner.ts';

function testTarget(folder: Folder) {
  const rules = makeRules(folder.read(folder.first(...MAKEFILES) ?? 'Makefile') ?? '');
  return ['test', 'tests', 'check'].find((name) => rules.some(({ targets }) => targets.includes(name)));
}

export const make: Runner = {
  wraps: true,
  manifest: (folder) => testTarget(folder) && folder.first(...MAKEFILES),
  checks: (folder, source) => [{ command: `make ${testTarget(folder)}`, folder, source }],
};
