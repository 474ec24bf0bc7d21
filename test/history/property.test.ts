// UNDO_CASES sets the number of cases, and UNDO_SEED picks other ones.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { copyWork, mergeCopy } from '../../src/apply/merge-copy.ts';
import { enterCheckout, snapshotsOf } from '../../src/checkouts/checkout.ts';
import { undoState } from '../../src/history/undo-state.ts';
import { blameFile } from '../../src/turns/queries/blame-file.ts';
import { openCopySnapshots } from '../snapshot/support.ts';
import { git, tempFolder, tempRepository } from '../support/tree.ts';
import { logTurn, reverse, store } from '../undo/logged-turns.ts';
import { shell } from '../undo/turns.ts';
import { Model } from './model.ts';

const numRuns = Number(process.env.UNDO_CASES ?? 100);
const seed = Number(process.env.UNDO_SEED ?? 1);

const PATHS = ['a', 'b', 'c'];
const CELLS = 3;

const edit = fc.record({
  path: fc.constantFrom(...PATHS),
  cell: fc.nat(CELLS - 1),
  how: fc.constantFrom('set', 'set', 'set', 'remove', 'reset'),
});
const edits = (minLength) => fc.array(edit, { minLength, maxLength: minLength + 2 });
const operation = (shared) =>
  fc.record({
    kind: fc.constantFrom('work', 'work', 'checks', 'late'),
    own: edits(1),
    meanwhile: shared ? edits(0) : fc.constant([]),
    afterwards: shared ? edits(0) : fc.constant([]),
  });
const turn = (shared) => fc.record({ turn: fc.array(operation(shared), { minLength: 1, maxLength: 3 }) });
const reversal = (direction) =>
  fc.record({
    direction: fc.constant(direction),
    pick: fc.nat(5),
    andLater: fc.constantFrom(false, false, true),
  });
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const reversals = [
  [5, reversal('undo')],
  [3, reversal('redo')],
];
const busyStory = fc.array(
  weighted(
    [5, turn(true)],
    [2, fc.record({ user: edits(1) })],
    [1, fc.constant({ switches: true })],
    [1, fc.record({ apply: edits(1), meanwhile: edits(0) })],
    ...reversals,
  ),
  { minLength: 3, maxLength: 10, size: 'max' },
);
const quietStory = fc
  .tuple(
    fc.array(turn(false), { minLength: 2, maxLength: 4 }),
    fc.array(weighted(...reversals), { maxLength: 6, size: 'max' }),
  )
  .map((parts) => parts.flat());

// A line between the cells keeps their edits from touching.
const toText = (cells) => cells.map((cell, at) => `${cell}\n-- ${at}\n`).join('');
const readFiles = (folder) =>
  Object.fromEntries(
    PATHS.map((path) => [
      path,
      existsSync(join(folder, path)) ? readFileSync(join(folder, path), 'utf8').match(/^\w.*/gm) : null,
    ]),
  );
const firstCells = (path) => Array.from({ length: CELLS }, (_, at) => `first ${path}${at}`);

function writeFiles(folder, files) {
  const present = readFiles(folder);
  for (const path of PATHS.filter((each) => String(files[each]) !== String(present[each]))) {
    if (files[path]) writeFileSync(join(folder, path), toText(files[path]));
    else rmSync(join(folder, path));
  }
}

async function checkStory(root, copyFolder, story) {
  const first = { a: firstCells('a'), b: firstCells('b'), c: null };
  const model = new Model({ ...first });
  const checkout = enterCheckout(store, root);
  const snapshot = async (snapshots = snapshotsOf(checkout)) => (await snapshots.snapshot({ limits: {} })).id;
  const turns = [];
  let [written, otherBranch] = [0, null];
  writeFiles(root, first);

  /** Each value names its author and is unlike any other, but for `reset`, which goes back to the first. */
  function edited(files, author, list) {
    const result = { ...files };
    for (const { path, cell, how } of list) {
      const value = (at) => (how === 'reset' ? firstCells(path)[at] : `${author} ${++written}`);
      result[path] =
        how === 'remove'
          ? null
          : (result[path]?.with(cell, value(cell)) ?? firstCells(path).map((_, at) => value(at)));
    }
    return result;
  }
  const userEdits = (list) => writeFiles(root, (model.files = edited(model.files, 'user', list)));

  async function runTurn(parts) {
    model.beginTurn();
    const operations = [];
    for (const { kind, own, meanwhile, afterwards } of parts) {
      const before = await snapshot();
      const result = edited(model.files, `turn${turns.length}`, own);
      for (const path of PATHS) model.write(path, result[path]);
      const theirs = meanwhile.filter(({ path }) => !own.some((each) => each.path === path));
      userEdits(theirs);
      operations.push({ kind, before, after: await snapshot(), others: theirs.map(({ path }) => path) });
      userEdits(afterwards);
    }
    turns.push(logTurn(root, operations, PATHS));
  }

  async function applyCopy(list, meanwhile) {
    const base = model.files;
    const copy = openCopySnapshots(root, copyFolder, checkout.store);
    writeFiles(copyFolder, base);
    const before = await snapshot(copy);
    const result = edited(base, `turn${turns.length}`, list);
    writeFiles(copyFolder, result);
    const after = await snapshot(copy);
    copy.close();
    userEdits(meanwhile);
    const start = await snapshot();
    const applying = logTurn(root, [{ before: start, after: start }], PATHS);
    model.beginTurn();
    const work = await copyWork(snapshotsOf(checkout), { before, after });
    const merge = { owner: applying.seq, model: start, mentioned: [], copiedAtMs: Date.now() };
    expect((await mergeCopy(store, checkout, work, merge)).result.ok).toBe(model.apply(base, result));
    turns.push({ ...applying, operations: store.operations.ofTurn(applying.seq) });
  }

  function switchBranch() {
    const here = model.files;
    // The first switch leaves all that has happened on a branch, and goes back to the first files.
    if (!otherBranch) {
      writeFiles(root, first);
      shell(
        root,
        'git add -A; git commit -q --allow-empty -m First; git checkout -qB one; git branch -f two',
      );
      writeFiles(root, here);
    }
    const target = git(root, 'branch', '--show-current') === 'one' ? 'two' : 'one';
    shell(root, `git add -A; git commit -q --allow-empty -m Work; git checkout -q ${target}`);
    [model.files, otherBranch] = [otherBranch ?? { ...first }, here];
  }

  async function reverseTurns(direction, indexes) {
    const { ok, failed } = await reverse(
      direction,
      root,
      indexes.map((index) => turns[index]),
    );
    expect({ ok, failed }).toEqual({ ok: model.reverse(direction, indexes), failed: [] });
  }

  for (const step of story) {
    if (step.turn) await runTurn(step.turn);
    else if (step.user) userEdits(step.user);
    else if (step.apply) await applyCopy(step.apply, step.meanwhile);
    else if (step.switches) switchBranch();
    else if (turns.length > 0) {
      const index = step.pick % turns.length;
      await reverseTurns(step.direction, step.andLater ? [...turns.keys()].slice(index) : [index]);
    }
    expect(readFiles(root)).toEqual(model.files);
    expect(turns.map(({ seq }) => undoState(store, seq))).toEqual(
      model.turns.map(({ undone }) => (undone ? 'undone' : 'applied')),
    );
  }

  for (const path of PATHS.filter((each) => model.files[each])) {
    for (const { text, turn_id } of await blameFile(store, root, path)) {
      const author = turns[/^turn(\d+)/.exec(text)?.[1]]?.id ?? null;
      // A switch of branches can hide who wrote a line, but never gives it to someone else.
      if (/^(turn|user)/.test(text) && !(otherBranch && turn_id === null)) expect(turn_id, text).toBe(author);
    }
  }
  return { first, model, turns, reverseTurns };
}

async function forStories(stories, runs, finish) {
  // Each workspace serves many cases, so that its store and caches are well used.
  let [root, count] = [null, 0];
  const copyFolder = tempFolder();
  await fc.assert(
    fc.asyncProperty(stories, async (story) => {
      if (count++ % 20 === 0) {
        if (root) snapshotsOf(enterCheckout(store, root)).close();
        root = tempRepository({});
      }
      const told = await checkStory(root, copyFolder, story);
      await finish?.(root, told);
      for (const { id } of told.turns) store.sessions.delete(id);
    }),
    { numRuns: runs, seed, includeErrorInReport: true },
  );
}

const timeout = 120_000 + numRuns * 1000;

test(
  'turns, edits, switches of branches, applies, undos and redos in any order go as the reference model says',
  () => forStories(busyStory, Math.ceil(numRuns * 0.7)),
  timeout,
);

test(
  'H1: with every turn undone, in any order, the tree is the first one',
  () =>
    forStories(quietStory, Math.floor(numRuns * 0.3), async (root, { first, model, turns, reverseTurns }) => {
      // The oldest first, which is the order that meets the most conflicts.
      for (const _round of turns)
        for (const index of turns.keys()) if (!model.turns[index].undone) await reverseTurns('undo', [index]);
      // A file that one undo has brought back can stand in the way of a later turn's version of it, and is kept.
      for (const stuck of turns.filter((_, index) => !model.turns[index].undone).reverse())
        expect((await reverse('undo', root, [stuck], { on_conflict: 'keep' })).failed).toEqual([]);
      expect(readFiles(root)).toEqual(first);
    }),
  timeout,
);
