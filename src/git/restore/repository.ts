import { posix } from 'node:path';
import type { Direction } from '../../contract/undo.ts';
import { describeDelta } from '../changes.ts';
import { readDelta, stashChanges } from '../delta.ts';
import type { GitSpan } from '../folders.ts';
import { itemKey } from '../items.ts';
import type { GitReader } from '../reader.ts';
import { REMOTES } from '../remote-refs.ts';
import { sentence } from '../../platform/sentence.ts';
import type { RestorePlan } from './plan.ts';
import { prepareStore } from './ref-stores.ts';
import { Rewind } from './rewind.ts';
import { rewindFolders, rewindObjects } from './git-folders.ts';
import { rewindRefs, rewindStash, rewindWorktree } from './state.ts';

interface Asked {
  direction: Direction;
  /** The items that are undone already. */
  done: string[];
  chosen: boolean;
  /** Whether an item is someone else's doing, which stays. */
  isTheirs(item: string): boolean;
}

/**
 * Adds to `plan` the undo or redo of what a span did to one repository. Gives the items that are
 * undone afterwards, and whether any is left for another undo.
 */
export async function planRepository(
  plan: RestorePlan,
  span: GitSpan,
  { direction, done, chosen, isTheirs }: Asked,
) {
  const { snapshots } = plan;
  const undoing = direction === 'undo';
  const delta = await readDelta(snapshots, span);
  const undone = new Set(done);
  // Format 4 recorded the stash as one item.
  if (undone.delete(itemKey('stash')))
    for (const commit of Object.values(stashChanges(delta)).flat()) undone.add(itemKey('stash', commit));
  const isDue = (item: string) => undone.has(item) !== undoing;
  const describe = (included: (item: string) => boolean) =>
    describeDelta(
      snapshots,
      span,
      { ...delta, pushed: [], shallow: false },
      (item) => isDue(item) && included(item),
    );
  if (!chosen) return { items: done, pending: (await describe((item) => !isTheirs(item))).length > 0 };
  for (const { repository, lifecycle, summary } of await describe(isTheirs)) {
    const reason = sentence`The executor does not seem to have done this: ${summary}. \`--all\` undoes it too.`;
    plan.kept.set(lifecycle ? posix.join(repository, '.git') : span.commonFolder, reason);
  }

  const isOpen = (item: string) => isDue(item) && !isTheirs(item);
  const [from, to] = undoing ? [delta.after, delta.before] : [delta.before, delta.after];
  const rewind = new Rewind(plan, span, { from, to }, isOpen);
  const existsIn = ({ tree }: GitReader) => tree.entry(span.commonFolder)?.type === 'folder';
  const lasts = existsIn(from) && existsIn(to);
  let hasRefs = lasts;
  if (lasts) {
    if (!existsIn(rewind.now)) {
      if ((await describe(isOpen)).length > 0) plan.kept.set(span.commonFolder, 'It has been deleted since.');
      return { items: done, pending: false };
    }
    for (const folder of new Set([span.commonFolder, ...span.worktrees.map(({ gitFolder }) => gitFolder)])) {
      if ([from, to, rewind.now].some(({ tree }) => tree.entry(folder)?.type !== 'folder')) continue;
      if (!(await prepareStore(rewind, folder))) hasRefs = false;
    }
    if (!(await rewind.grant())) return { items: done, pending: true };
  }
  await rewindFolders(rewind);
  if (hasRefs) {
    for (const { gitFolder } of span.worktrees) await rewindWorktree(rewind, gitFolder);
    await rewindRefs(rewind, delta.refs);
    await rewindStash(rewind, delta, (item) => undone.has(item));
  }
  if (lasts) await rewindObjects(rewind, undoing);
  const settings = span.changes.filter(({ role }) => role === 'setting' || role === 'mode');
  if (
    settings.length > 0 &&
    !settings.some(({ path }) => [plan.conflicts, plan.failed, plan.kept].some((list) => list.has(path)))
  )
    rewind.takes(itemKey('settings'));
  const pushed = new Set(delta.pushed.map((name) => itemKey('ref', name)).filter((item) => !isTheirs(item)));
  for (const name of undoing ? delta.pushed.filter((name) => pushed.has(itemKey('ref', name))) : []) {
    const reason = sentence`The turn's commit was pushed to ${name.replace(REMOTES, '')}, and is still there.`;
    plan.kept.set(from.shared(name), reason);
  }
  const [back, ...more] = undoing
    ? delta.dropped.filter((name) => rewind.moved.has(itemKey('ref', name)))
    : [];
  if (back) {
    const names = back.replace(REMOTES, '') + (more.length > 0 ? sentence` and ${more.length} more` : '');
    plan.kept.set(
      from.shared(back),
      sentence`Undo brings ${names} back only here. A branch that the turn deleted on the remote needs a push.`,
    );
  }

  if (undoing && delta.shallow)
    plan.kept.set(
      from.shared('shallow'),
      'The turn cut the history short. `git fetch --unshallow` mends that.',
    );

  if (!(await rewind.grant())) return { items: done, pending: true };
  if (rewind.moved.size > 0) {
    for (const change of await describeDelta(
      snapshots,
      span,
      { ...delta, shallow: false },
      (item) => rewind.moved.has(item) || pushed.has(item),
    )) {
      const summary = `${undoing ? 'undone' : 'redone'}: ${change.summary}`;
      plan.git.push({ change: { ...change, summary }, needs: span.commonFolder });
    }
  }
  const items = rewind.moved.size === 0 ? done : [...undone.symmetricDifference(rewind.moved)];
  return { items, pending: false };
}
