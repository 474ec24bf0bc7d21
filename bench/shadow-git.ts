// The rival: snapshots in a second git folder, as most coding agents take them.
import { copyFileSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { git } from './trees.ts';

/**
 * `plain` copies all that is not ignored; `tuned` borrows the project's objects and index; `tuned -f` adds
 * ignored files; `exact` also turns off the project's conversions, such as that of line ends.
 */
export type ShadowKind = 'plain' | 'tuned' | 'tuned -f' | 'exact';

/** Git's ways from the snapshot `after` back to `before`, the fastest first. */
export const UNDO_METHODS = ['apply -R', 'read-tree', 'apply -R --3way'] as const;

const TUNING = {
  'feature.manyFiles': 'true',
  'core.untrackedCache': 'true',
  'core.preloadIndex': 'true',
  'core.fsync': 'none',
  'core.looseCompression': '1',
  'index.version': '4',
};

export function shadowGit(tree: string, scratch: string, kind: ShadowKind) {
  const folder = mkdtempSync(join(scratch, 'shadow-'));
  const env = { GIT_DIR: folder, GIT_WORK_TREE: tree };
  const run = (...args: string[]) => git(tree, args, env);
  run('init', '-q');
  if (kind !== 'plain') {
    for (const [key, value] of Object.entries(TUNING)) run('config', key, value);
    writeFileSync(join(folder, 'objects/info/alternates'), join(tree, '.git/objects'));
    copyFileSync(join(tree, '.git/index'), join(folder, 'index'));
  }
  if (kind === 'exact') {
    mkdirSync(join(folder, 'info'), { recursive: true });
    writeFileSync(join(folder, 'info/attributes'), '* -text -filter -ident -working-tree-encoding\n');
  }
  function snapshot() {
    run('add', '-A', ...(kind === 'tuned -f' || kind === 'exact' ? ['-f'] : []));
    return run('write-tree');
  }
  return {
    folder,
    snapshot,
    changes: (before: string, after: string) =>
      run('diff-tree', '-r', '--name-status', before, after).split('\n').filter(Boolean),
    undo(method: (typeof UNDO_METHODS)[number], before: string, after: string) {
      if (method === 'read-tree') return run('read-tree', '-m', '-u', after, before);
      // A three-way apply works from the index, which must have the later edits.
      if (method.endsWith('--3way')) snapshot();
      return git(tree, ['-c', `git diff-tree -p --binary ${before} ${after} | git ${method}`], env, 'sh');
    },
  };
}
