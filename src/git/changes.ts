import { relative } from 'node:path';
import type { GitChange, RefChange } from '../contract/undo.ts';
import type { Repository } from '../snapshots/entry.ts';
import { absolutePath } from '../snapshots/names.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { isAtOrBelow } from '../snapshots/version.ts';
import { sentence } from '../platform/sentence.ts';
import { type GitDelta, readDelta, stashChanges } from './delta.ts';
import { type GitSpan, overwrittenObjects, splitGit } from './folders.ts';
import { itemKey, STORE_ITEM } from './items.ts';
import { addedLines, logMessage, type Position } from './reader.ts';
import { type RefStore, samePackedFiles } from './refs/store.ts';
import { summarize } from './summary.ts';

/** What moved in each repository in or around the workspace, but for the items that `leftOut` finds there. */
export async function gitChanges(
  snapshots: Snapshots,
  before: SnapshotId,
  after: SnapshotId,
  leftOut: (commonFolder: string) => (item: string) => boolean = () => () => false,
): Promise<GitChange[]> {
  const changes: GitChange[] = [];
  for (const span of await gitSpans(snapshots, before, after)) {
    const isLeftOut = leftOut(span.commonFolder);
    changes.push(
      ...(await describeDelta(snapshots, span, await readDelta(snapshots, span), (item) => !isLeftOut(item))),
    );
  }
  return changes.sort((a, b) => (a.repository < b.repository ? -1 : 1));
}

export async function gitSpans(
  snapshots: Snapshots,
  before: SnapshotId,
  after: SnapshotId,
): Promise<GitSpan[]> {
  const record = (snapshot: SnapshotId, folder: string) => {
    const entry = snapshots.entry(snapshot, folder);
    return entry?.type === 'folder' ? entry.hash : null;
  };
  const touched = [...snapshots.repositories(before), ...snapshots.repositories(after)].some(
    ({ commonFolder }) => record(before, commonFolder) !== record(after, commonFolder),
  );
  return touched ? splitGit(snapshots, before, after, await snapshots.diff(before, after)).repositories : [];
}

/** One entry for each worktree in which an `included` item moved. What worktrees share goes to the first. */
export async function describeDelta(
  snapshots: Snapshots,
  span: GitSpan,
  delta: GitDelta,
  included: (item: string) => boolean,
): Promise<GitChange[]> {
  const { before, after } = delta;
  const changes: GitChange[] = [];
  const worktrees = span.worktrees.toSorted((a, b) => a.gitFolder.length - b.gitFolder.length);
  const wholeFolders = [
    ...new Set(span.changes.flatMap(({ role, folder }) => (role === 'whole' ? folder : []))),
  ];
  for (const worktree of worktrees) {
    const { gitFolder } = worktree;
    const change = nothingMoved(snapshots, worktree);
    const notes: string[] = [];
    const [existed, exists] = [before, after].map(({ tree }) => tree.entry(gitFolder)?.type === 'folder');
    // The receipt lists one that cannot be read as uncovered.
    if ([before, after].some(({ tree }) => tree.entry(gitFolder)?.type === 'uncovered')) continue;
    if (existed !== exists) {
      const whole = wholeFolders.find((folder) => isAtOrBelow(folder, gitFolder)) ?? gitFolder;
      if (included(itemKey('whole', whole))) change.lifecycle = exists ? 'created' : 'deleted';
    } else {
      const [was, is] = [await before.position(gitFolder), await after.position(gitFolder)];
      const stores = [await before.store(gitFolder), await after.store(gitFolder)] as const;
      if (included(itemKey('head', gitFolder)) && stores.every(({ isReadable }) => isReadable)) {
        if (headName(was) !== headName(is)) change.head = { before: headName(was), after: headName(is) };
        const operation = await after.operation(gitFolder);
        if (operation && operation !== (await before.operation(gitFolder)))
          notes.push(sentence`${operation} in progress`);
      }
      if (gitFolder !== span.commonFolder && included(STORE_ITEM)) notes.push(...storeNotes(...stores));
      change.index = included(itemKey('index', gitFolder)) && !(await before.stagesSameAs(after, gitFolder));
      if (worktree === worktrees[0]) await addShared(change, notes, span, delta, included);
    }
    change.summary = summarize(change, notes);
    if (change.summary) changes.push(change);
  }
  return changes;
}

function storeNotes(before: RefStore, after: RefStore) {
  if (samePackedFiles(before, after)) return [];
  if (after.damaged) return [sentence`${after.damaged} damaged`];
  if (before.damaged) return [sentence`${before.damaged} repaired`];
  return before.format === after.format ? [] : [sentence`refs moved to the ${after.format} format`];
}

const headName = ({ branch, commit }: Position) => branch?.replace(/^refs\/heads\//, '') ?? commit;

const nothingMoved = ({ root }: Snapshots, { worktree }: Repository): GitChange => ({
  repository: relative(root, absolutePath(root, worktree)) || '.',
  summary: '',
  lifecycle: null,
  head: null,
  refs: [],
  index: false,
  stash: { added: 0, dropped: 0 },
  config: false,
  hooks: [],
  pushed: [],
});

async function addShared(
  change: GitChange,
  notes: string[],
  span: GitSpan,
  delta: GitDelta,
  included: (item: string) => boolean,
) {
  for (const name of delta.refs.filter((name) => included(itemKey('ref', name)))) {
    const ref = await describeRef(delta, name);
    if (ref.before !== ref.after) change.refs.push(ref);
  }
  if (included(STORE_ITEM)) notes.push(...storeNotes(await delta.before.store(), await delta.after.store()));
  const { added, dropped } = stashChanges(delta);
  const count = (commits: string[]) => commits.filter((commit) => included(itemKey('stash', commit))).length;
  change.stash = { added: count(added), dropped: count(dropped) };
  if (included(itemKey('settings'))) {
    for (const { role, name, before, after } of span.changes) {
      if (
        role !== 'setting' ||
        ((before ?? after)?.type === 'folder' && (after ?? before)?.type === 'folder')
      )
        continue;
      if (name.startsWith('hooks')) change.hooks.push(name.replace(/^hooks\//, ''));
      else if (name.startsWith('config')) change.config = true;
      else notes.push(sentence`${name} changed`);
    }
    if (span.changes.some(({ role }) => role === 'mode')) notes.push(sentence`permissions changed`);
  }
  const isPruned = ({ role, name, after }: GitSpan['changes'][number]) =>
    role === 'object' && !after && /^objects\/(\w\w|pack)\//.test(name);
  if (included(itemKey('objects')) && span.changes.some(isPruned))
    notes.push(sentence`objects repacked or pruned`);
  if (included(itemKey('objects')) && overwrittenObjects(span).length > 0)
    notes.push(sentence`objects overwritten`);
  if (delta.shallow) notes.push(sentence`history made shallow, which undo leaves`);
  change.pushed = delta.pushed
    .filter((name) => included(itemKey('ref', name)))
    .map((name) => name.replace(/^refs\/remotes\//, ''));
}

async function describeRef(delta: GitDelta, name: string): Promise<RefChange> {
  const moves = (await addedLines(delta, name))
    .map(logMessage)
    .filter((message) => !message.startsWith('branch: Created'));
  const isCommit = (message: string) =>
    /^(commit( \((initial|merge|cherry-pick)\))?|cherry-pick|revert|am):/.test(message);
  return {
    name,
    before: (await delta.before.refs()).get(name) ?? null,
    after: (await delta.after.refs()).get(name) ?? null,
    commits: moves.length > 0 && moves.every(isCommit) ? moves.length : null,
  };
}
