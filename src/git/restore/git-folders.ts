import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { sameEntry } from '../../snapshots/entry.ts';
import { absolutePath, diskPath, parentPath, systemPath } from '../../snapshots/names.ts';
import { pathsBelow } from '../../snapshots/version.ts';
import { itemKey } from '../items.ts';
import { overwrittenObjects, roleOf } from '../folders.ts';
import { changedRefs } from '../refs/store.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Rewind } from './rewind.ts';

/** Git folders that the span made or deleted. */
export async function rewindFolders(rewind: Rewind) {
  const { from, to, now, span } = rewind;
  for (const folder of new Set(
    span.changes.flatMap(({ role, folder }) => (role === 'whole' ? folder : [])),
  )) {
    if (!rewind.isOpen(itemKey('whole', folder))) continue;
    const [left, wanted] = [from.tree.entry(folder), to.tree.entry(folder)];
    if (left?.type === 'uncovered' || wanted?.type === 'uncovered') {
      rewind.keep(folder, 'No copy of this repository could be taken.');
      continue;
    }
    // Outside the workspace, a git folder also comes and goes with the `.git` file that names it.
    const outside = isAbsolute(folder) && folder === span.commonFolder;
    if (outside && (wanted?.type !== 'folder' || existsSync(diskPath(rewind.root, folder)))) continue;

    const present = now.tree.entry(folder) ? [folder, ...pathsBelow(now.tree, folder)] : [];
    if (!(await holdsNothingNew(rewind, present))) {
      const advice =
        wanted?.type === 'folder' ? sentence` Move it away and try again to get the earlier one back.` : '';
      rewind.keep(folder, sentence`This repository has been worked in since.${advice}`);
      continue;
    }
    rewind.takes(itemKey('whole', folder));
    // Each file that comes back is of use alone, so one that cannot does not hold up the rest.
    const traits = wanted?.type === 'folder' ? { unit: undefined } : {};
    for (const path of new Set([...present, folder, ...pathsBelow(to.tree, folder)])) {
      const version = to.tree.entry(path);
      if (version?.type !== 'uncovered' && !path.endsWith('.lock')) rewind.put(path, version, traits);
    }
    const parent = parentPath(folder);
    if (
      !wanted &&
      /\/(modules|worktrees)$/.test(parent) &&
      !to.tree.entry(parent) &&
      folder !== span.commonFolder
    )
      rewind.remove(parent);
  }
}

async function holdsNothingNew(rewind: Rewind, paths: string[]) {
  const { from, to, now } = rewind;
  // Equal refs can be in different files: each undo adds a table to a reftable, and git packs and merges.
  const ofSameRefs = new Set<string>();
  for (const folder of paths.filter((path) => now.tree.entry(`${path}/HEAD`))) {
    const [left, wanted, found] = await rewind.stores(folder);
    if (!found.isReadable) continue;
    if ((await changedRefs(found, left)).length === 0 || (await changedRefs(found, wanted)).length === 0)
      for (const path of found.paths()) ofSameRefs.add(path);
  }
  for (const path of paths.filter((path) => !ofSameRefs.has(path))) {
    const found = now.tree.entry(path);
    if (found?.type === 'folder' || [from, to].some(({ tree }) => sameEntry(tree.entry(path), found)))
      continue;
    // New objects alone are not work: a later turn that was undone leaves its own behind.
    if (/\.lock$|\/FETCH_HEAD$|\/objects\/(\w\w|pack|info)\//.test(path)) continue;
    if (!path.endsWith('/index') || !(await now.stagesSameAs(from, parentPath(path)))) return false;
  }
  return true;
}

// Bitmaps, commit graphs and multi-pack indexes describe one set of packs, and git rebuilds them.
const DERIVED = /^objects\/info\/|\.bitmap$|multi-pack-index|\/tmp[_/]/;

/** Puts back each object that the span overwrote, and each that the wanted state had, whoever pruned it. */
export async function rewindObjects(rewind: Rewind, undoing: boolean) {
  const { to, now, span } = rewind;
  const overwritten = overwrittenObjects(span);
  if (overwritten.length > 0 && rewind.takes(itemKey('objects')))
    for (const { path } of overwritten) rewind.putIfUntouched(path, { unit: undefined });
  const pruned = span.changes.some(({ role, after }) => (role === 'object' || role === 'foreign') && !after);
  const takesPruned = pruned && rewind.takes(itemKey('objects')) && undoing;
  const movesState = rewind.moved.values().some((item) => item !== itemKey('objects'));
  if (!takesPruned && !movesState) return;

  const restore = (path: string) => {
    const version = to.tree.entry(path);
    if (version && version.type !== 'uncovered' && !now.tree.entry(path) && !path.endsWith('.lock'))
      rewind.put(path, version);
  };
  for (const folder of new Set([span.commonFolder, ...span.worktrees.map(({ gitFolder }) => gitFolder)])) {
    for (const name of to.tree.names(folder).filter((name) => roleOf(name) === 'object' || name === 'refs')) {
      restore(`${folder}/${name}`);
      if (name === 'refs') continue;
      for (const path of pathsBelow(to.tree, `${folder}/${name}`))
        if (!DERIVED.test(path.slice(folder.length + 1))) restore(path);
    }
  }
  if (!takesPruned) return;
  for (const { role, path, name, after } of span.changes)
    if (role === 'foreign' && !after && (await isOrphaned(rewind, name))) restore(path);
}

/** Whether a file belongs to a submodule's or another worktree's git folder that was deleted from under it. */
async function isOrphaned({ from, to, root, span }: Rewind, name: string) {
  const [, kind, owner] = /^(modules|worktrees)\/([^/]+)/.exec(name) ?? [];
  const folder = to.shared(`${kind}/${owner}`);
  if (!kind || from.tree.entry(folder)) return false;
  if (kind === 'modules') return !isAbsolute(span.commonFolder);
  const gitFile = (await to.text(`${folder}/gitdir`)).trim();
  return existsSync(systemPath(resolve(absolutePath(root, folder), gitFile)));
}
