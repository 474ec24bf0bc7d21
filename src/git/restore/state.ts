import { isDeepStrictEqual } from 'node:util';
import { sameEntry } from '../../snapshots/entry.ts';
import { parentPath } from '../../snapshots/names.ts';
import { itemKey } from '../changes.ts';
import { sameStash } from '../delta.ts';
import { soundPart } from '../packed-format.ts';
import { logCommit, OPERATIONS, STASH } from '../reader.ts';
import type { Rewind } from './rewind.ts';

const CHECKED_OUT = 'It has been checked out since.';

/** HEAD, the index and the notes of a merge or rebase. They only make sense at the commit they were left at. */
export async function rewindWorktree(rewind: Rewind, gitFolder: string) {
  const { from, to, now, span } = rewind;
  if ([from, to].some(({ tree }) => tree.entry(gitFolder)?.type !== 'folder')) return;
  const [head, index] = [`${gitFolder}/HEAD`, `${gitFolder}/index`];
  const notes = span.changes.filter(({ folder, role }) => folder === gitFolder && role === 'scratch');
  const headOpen = rewind.isOpen(itemKey('head', gitFolder));
  const switched = !sameEntry(from.tree.entry(head), to.tree.entry(head));
  const staged = rewind.isOpen(itemKey('index', gitFolder)) && !(await from.stagesSameAs(to, gitFolder));

  const operation = await operationWorkedOn(rewind, gitFolder);
  if (operation || !(await headStands(rewind, gitFolder))) {
    const busy = operation && `It belongs to a ${operation}, and work has gone on since.`;
    for (const branch of await now.branchesInUse(gitFolder))
      rewind.pinnedBranches.set(branch, busy ?? CHECKED_OUT);
    if (
      headOpen &&
      (switched || notes.some(({ name }) => name === 'reftable/tables.list' || name in OPERATIONS))
    )
      rewind.keep(head, busy ?? 'HEAD, or the branch it would go back to, has moved since.');
    if (staged) rewind.keep(index, busy ?? 'HEAD has moved since, so the index stays with it.');
    return;
  }
  if ((switched || notes.length > 0) && rewind.takes(itemKey('head', gitFolder))) {
    if (switched) rewind.put(head, to.tree.entry(head));
    for (const { path } of notes) rewind.putIfUntouched(path);
  }
  if (!staged) return;
  if (await now.stagesSameAs(from, gitFolder)) rewind.put(index, to.tree.entry(index));
  else if (!(await now.stagesSameAs(to, gitFolder)))
    return rewind.keep(index, 'Other changes were staged since.');
  rewind.takes(itemKey('index', gitFolder));
}

/** HEAD, its branch and the index are of a piece in a merge or rebase: one of them alone would commit a wrong tree. */
async function operationWorkedOn({ from, to, now }: Rewind, gitFolder: string) {
  const [left, wanted, found] = [from, to, now].map((reader) => reader.operation(gitFolder));
  if (found !== left && found !== wanted) return found ?? left;
  const operation = left ?? wanted;
  if (!operation || (await now.stagesSameAs(from, gitFolder)) || (await now.stagesSameAs(to, gitFolder)))
    return undefined;
  return operation;
}

async function headStands({ from, to, now, span }: Rewind, gitFolder: string) {
  // Refs in the reftable format are not parsed, so they move all together or not at all.
  const tables = now.shared('reftable/tables.list');
  if (now.tree.entry(tables))
    return (
      now.worktreeFolders().length === 1 &&
      [from, to].some(({ tree }) => sameEntry(tree.entry(tables), now.tree.entry(tables)))
    );

  const [left, wanted, found] = [
    await from.position(gitFolder),
    await to.position(gitFolder),
    await now.position(gitFolder),
  ];
  if (isDeepStrictEqual(found, wanted)) return true;
  if (!isDeepStrictEqual(found, left)) return false;
  if (!wanted.branch || wanted.branch === left.branch) return true;
  const tip = (await now.refs()).get(wanted.branch) ?? null;
  const unmoved = tip === wanted.commit || tip === ((await from.refs()).get(wanted.branch) ?? null);
  return unmoved && !(await siblingBranches({ now, span })).has(wanted.branch);
}

async function siblingBranches({ now, span }: Pick<Rewind, 'now' | 'span'>) {
  const branches = new Set<string>();
  const bare = /^\s*bare\s*=\s*true/im.test(await now.text(now.shared('config')));
  for (const folder of now.worktreeFolders().slice(bare ? 1 : 0))
    if (!span.worktrees.some(({ gitFolder }) => gitFolder === folder))
      for (const branch of await now.branchesInUse(folder)) branches.add(branch);
  return branches;
}

export async function rewindRefs(rewind: Rewind, names: string[]) {
  const open = names.filter((name) => rewind.isOpen(itemKey('ref', name)));
  if (open.length === 0) return;
  const [left, wanted, found] = [await rewind.from.refs(), await rewind.to.refs(), await rewind.now.refs()];
  const siblings = await siblingBranches(rewind);
  const values = new Map<string, string | undefined>();
  for (const name of open) {
    const [value, target] = [found.get(name), wanted.get(name)];
    const obstacle =
      (value !== left.get(name) && 'It has moved since.') ||
      (value && (rewind.pinnedBranches.get(name) ?? (siblings.has(name) && CHECKED_OUT)));
    if (value === target || !obstacle) values.set(name, target);
    else if (left.get(name) !== target)
      rewind.keep(
        rewind.now.shared(name),
        `${obstacle} ${target ? `It would have gone to ${target}.` : 'It would have been deleted.'}`,
      );
  }
  // Git cannot hold both `a` and `a/b`.
  const staying = [...found.keys()].filter((name) => !values.has(name) || values.get(name));
  for (const [name, target] of values) {
    const rival =
      target &&
      !found.has(name) &&
      staying.find((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
    if (!rival) continue;
    values.delete(name);
    rewind.keep(rewind.now.shared(name), `${rival} is in its way. It would have gone to ${target}.`);
  }
  for (const [name, target] of values) {
    rewind.takes(itemKey('ref', name));
    const log = rewind.now.shared(`logs/${name}`);
    if (target || rewind.to.tree.entry(log)?.type === 'file') rewind.putIfUntouched(log);
    else remove(rewind, log);
  }
  await writeRefs(rewind, values);
}

/** `left` and `wanted` are lines of the stash's reflog. */
export async function rewindStash(rewind: Rewind, left: string[], wanted: string[]) {
  if (!rewind.isOpen(itemKey('stash'))) return;
  const log = rewind.now.shared(`logs/${STASH}`);
  const found = await rewind.now.stash();
  if (!sameStash(found, left) && !sameStash(found, wanted)) {
    const lost = new Set(wanted.map(logCommit)).difference(new Set(found.map(logCommit)));
    const advice = [...lost].map((commit) => ` \`git stash store ${commit}\` brings back a dropped entry.`);
    return rewind.keep(rewind.now.shared(STASH), `The stash has changed since.${advice.join('')}`);
  }
  rewind.takes(itemKey('stash'));
  if (wanted.length === 0 && (await rewind.to.stash()).length === 0) return restoreUnlistedStash(rewind, log);
  // Git finds `stash@{1}` by the first field of the line after it.
  const chained = wanted.map((line, at) =>
    line.replace(/^\w+/, (old) => (at > 0 ? logCommit(wanted[at - 1]!) : '0'.repeat(old.length))),
  );
  if (wanted.length > 0) await rewind.putText(log, `${chained.join('\n')}\n`);
  else remove(rewind, log);
  await writeRefs(rewind, new Map([[STASH, wanted.length > 0 ? logCommit(wanted.at(-1)!) : undefined]]));
}

/** Git lists no stash without both its ref and its log. Either alone may be the last name of stashed work. */
async function restoreUnlistedStash(rewind: Rewind, log: string) {
  const entry = rewind.to.tree.entry(log);
  if (entry?.type === 'file') rewind.put(log, entry);
  else remove(rewind, log);
  await writeRefs(rewind, new Map([[STASH, (await rewind.to.refs()).get(STASH)]]));
}

/** A loose ref hides a packed one, so only a deletion has to touch `packed-refs`. */
async function writeRefs(rewind: Rewind, values: Map<string, string | undefined>) {
  const { now, to } = rewind;
  const found = await now.refs();
  for (const [name, value] of values) {
    if (value === found.get(name)) continue;
    const loose = to.tree.entry(now.shared(name));
    if (value) await rewind.putText(now.shared(name), `${value}\n`);
    // It was empty, as a power cut leaves one, and what is packed under its name stays.
    else if (loose?.type === 'file' && !(await to.refs()).has(name)) rewind.put(now.shared(name), loose);
    else {
      rewind.deletedRefs.add(name);
      remove(rewind, now.shared(name));
    }
  }
  const packed = await now.text(now.shared('packed-refs'));
  const rest = soundPart(packed, rewind.deletedRefs);
  if (rest !== packed) await rewind.putText(now.shared('packed-refs'), rest);
}

/** With the folders that it leaves empty, which would be in the way of a ref of their name. */
function remove(rewind: Rewind, path: string) {
  const { now } = rewind;
  if (now.tree.entry(path)?.type !== 'file') return;
  rewind.remove(path);
  const isNested = (folder: string) =>
    /^(logs\/)?refs\/[^/]+\/./.test(folder.slice(now.commonFolder.length + 1));
  for (let folder = parentPath(path); isNested(folder); folder = parentPath(folder)) rewind.remove(folder);
}
