// UNDO_CASES sets the number of cases in each mode, and UNDO_SEED picks other ones.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { describeTree, tempFolder } from '../support/tree.ts';
import { logTurn, reverse } from './logged-turns.ts';
import { applyEdits, edits, isRelated, onDisk, remove } from './random-edits.ts';

const numRuns = Number(process.env.UNDO_CASES ?? 100);
const seed = Number(process.env.UNDO_SEED ?? 1);

const story = fc.record({
  start: edits(3, 12),
  turns: fc.array(edits(1, 7), { minLength: 1, maxLength: 2 }),
  later: edits(0, 5),
  on_conflict: fc.constantFrom('abort', 'keep', 'overwrite'),
});

async function checkStory(open, root, outside, { start, turns, later, on_conflict }) {
  const expectTree = (tree) => expect(describeTree(root)).toEqual(tree);
  const snapshot = async () => (await open(root).snapshot({ limits: {} })).id;
  for (const name of readdirSync(root, 'latin1')) remove(onDisk(root, name));
  writeFileSync(`${root}/.gitignore`, '*.log\n');
  applyEdits(root, outside, 'start', start);
  const old = describeTree(root);

  const logged = [];
  for (const [index, turn] of turns.entries()) {
    const before = await snapshot();
    applyEdits(root, outside, `turn${index}`, turn);
    const after = await snapshot();
    logged.push(logTurn(root, [{ before, after }]));
  }
  const made = describeTree(root);
  const undo = (request) => reverse('undo', open(root).root, logged, request);
  const redo = () => reverse('redo', open(root).root, logged);

  expect(await undo({})).toMatchObject({ ok: true, kept: [] });
  expectTree(old);
  expect(await redo()).toMatchObject({ ok: true, kept: [] });
  expectTree(made);

  applyEdits(root, outside, 'user', later);
  const edited = describeTree(root);
  const written = userLines(root);
  const preview = await undo({ on_conflict, dry_run: true });
  expectTree(edited);
  const result = await undo({ on_conflict });
  expect(result).toEqual(preview);
  expect(result.failed).toEqual([]);
  const undone = describeTree(root);
  if (result.ok) {
    const byUser = Object.keys({ ...made, ...edited }).filter((path) => made[path] !== edited[path]);
    const sibling = (path) => path.replace(/-wal(?=\/|$)/g, '');
    for (const path of Object.keys({ ...old, ...made })) {
      if (!byUser.some((theirs) => isRelated(sibling(theirs), sibling(path))))
        expect(undone[path], path).toBe(old[path]);
    }
  } else expectTree(edited);
  if (on_conflict !== 'overwrite') expect(userLines(root)).toEqual(written);

  await undo({ on_conflict });
  expectTree(undone);
  expect(await redo()).toMatchObject({ ok: true, kept: [] });
  expectTree(edited);
  for (const { id } of logged) open(root).unpin(id);
}

/** Each line and link that the user wrote, with its place. */
const userLines = (root) =>
  Object.entries(describeTree(root)).flatMap(([path, entry]) => {
    const text = entry.startsWith('file') ? readFileSync(onDisk(root, path), 'latin1') : entry;
    return (text.match(/user-\d+/g) ?? []).map((line) => `${path}: ${line}`);
  });

/** What a new process has: nothing but the store on the disk. */
function openAfresh(root) {
  openSnapshots(root).close();
  return openSnapshots(root);
}

const edit = (kind, path, pick = 0) => ({ kind, path, pick, line: 0 });
const examples = [
  // The first turn deletes b, the second makes it again, and the user puts a file below it.
  ...['text', 'folder'].map((kind) => ({
    start: [edit('text', 'b')],
    turns: [[edit('remove', 'b', 1)], [edit(kind, 'b')]],
    later: [edit('text', 'b/mine')],
    on_conflict: 'overwrite',
  })),
  // A folder comes to stand where a database belongs, whose log must then not come back alone.
  {
    start: [edit('text', 'a/a'), edit('text', 'a-wal')],
    turns: [[edit('text', 'a')], [edit('rename', 'a/a', 2)]],
    later: [edit('remove', 'a', 1)],
    on_conflict: 'keep',
  },
].map((example) => [example]);

test.each([
  ['resident', openSnapshots],
  ['one-shot', openAfresh],
])(
  "undo gives the old tree, redo the new one, and no line of the user's is lost (%s)",
  async (_, open) => {
    // Each workspace serves many cases, so that its store and caches are well used.
    let root;
    let count = 0;
    const nextRoot = () => (count++ % 20 === 0 ? (root = tempFolder()) : root);
    const outside = tempFolder({ a: 'a', 'b/c': 'c' });
    const untouched = describeTree(outside);
    await fc.assert(
      fc.asyncProperty(story, (story) => checkStory(open, nextRoot(), outside, story)),
      { numRuns: numRuns + examples.length, examples, seed, includeErrorInReport: true },
    );
    expect(describeTree(outside)).toEqual(untouched);
  },
  120_000 + numRuns * 1000,
);
