import { randomBytes } from 'node:crypto';
import { renameSync, rmSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { tryLockFolder } from '../../src/platform/folder-lock.ts';
import { collectGarbage, collectIfDue, storeSizes } from '../../src/snapshots/gc/gc.ts';
import { lockStore } from '../../src/snapshots/store-lock.ts';
import { storeFolder } from '../../src/snapshots/store.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { chimera } from '../support/cli.ts';
import { describeTree, git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { copyOf, inChild, sh, snapshot, storeFiles } from './support.ts';

const DAY_MS = 86_400_000;

afterEach(() => vi.useRealTimers());

function passDays(days) {
  const now = Date.now() + days * DAY_MS;
  vi.useFakeTimers({ toFake: ['Date'], now, shouldAdvanceTime: true });
}

async function pinnedTurn(root, name, bytes = 100_000, options = {}) {
  writeFiles(root, { data: randomBytes(bytes) });
  const { id } = await snapshot(root);
  openSnapshots(root).pin(name, [id], options);
  return { id, tree: describeTree(root) };
}

const expectKept = async (root, { id, tree }) =>
  expect(describeTree(await copyOf(openSnapshots(root), id))).toEqual(tree);

test('U17: over hundreds of turns the store stays under its quota, and the oldest go first', async () => {
  const roots = [tempFolder({ steady: randomBytes(200_000) }), tempFolder()];
  const limits = { quota_bytes: 6e6 };
  const turns = [];
  for (let n = 0; n < 200; n++) {
    turns.push(await pinnedTurn(roots[n % 2], `${n}`, 60_000));
    await collectIfDue(limits);
    expect(storeSizes(limits).bytes).toBeLessThanOrEqual(limits.quota_bytes);
  }
  const kept = turns.map((_, n) => openSnapshots(roots[n % 2]).isPinned(`${n}`));
  const oldestKept = kept.indexOf(true);
  expect(oldestKept).toBeGreaterThan(50);
  expect(oldestKept).toBeLessThan(170);
  expect(kept.slice(oldestKept)).not.toContain(false);
  for (let n = oldestKept; n < 200; n++) await expectKept(roots[n % 2], turns[n]);
  expect(storeFiles(roots[0], 'packs').length).toBeLessThan(50);
});

test('small packs are merged after a turn, unless the store is in use, and a missing one can still be put back', async () => {
  const root = tempFolder();
  await pinnedTurn(root, 'start', 10);
  const others = storeFiles(root, 'packs');
  const turns = [await pinnedTurn(root, 'missing', 10)];
  const missing = storeFiles(root, 'packs').find((pack) => !others.includes(pack));
  for (let n = 0; n < 130; n++) turns.push(await pinnedTurn(root, `${n}`, 10));
  renameSync(missing, `${root}.pack`);
  const packsAfterTurn = async () => {
    expect((await chimera(['exec', '--', 'true'], { cwd: root })).code).toBe(0);
    return storeFiles(root, 'packs').length;
  };
  {
    using _ = await openSnapshots(root).hold();
    expect(await packsAfterTurn()).toBeGreaterThan(130);
  }
  expect(await packsAfterTurn()).toBe(1);
  renameSync(`${root}.pack`, missing);
  for (const turn of turns) await expectKept(root, turn);
});

test('U17: turns expire by age and say so, except while they are spared', async () => {
  const root = tempFolder();
  const first = await pinnedTurn(root, 'first');
  const spared = await pinnedTurn(root, 'spared', 1000, { sparedUntilMs: Date.now() + 30 * DAY_MS });
  passDays(8);
  const recent = await pinnedTurn(root, 'recent');
  const result = await collectGarbage({ keep_days: 7 });
  expect(result.expired_turns).toEqual(['first']);
  expect(result.freed_bytes).toBeGreaterThan(100_000);
  expect(() => openSnapshots(root).pin('again', [first.id])).toThrow('no longer in the store');
  expect((await collectGarbage({ quota_bytes: 1 })).expired_turns).toEqual([]);
  await expectKept(root, spared);
  await expectKept(root, recent);
  passDays(40);
  await collectIfDue({});
  expect(storeSizes({})).toMatchObject({ bytes: 0, workspaces: [] });
});

test('a turn that is running, and a snapshot not yet pinned, outlast any quota', async () => {
  const [busy, other] = [tempFolder(), tempFolder()];
  await pinnedTurn(busy, 'finished');
  const running = await pinnedTurn(busy, 'running');
  writeFiles(busy, { data: 'not pinned yet' });
  const loose = { id: (await snapshot(busy)).id, tree: describeTree(busy) };
  writeFiles(busy, { data: 'later' });
  await snapshot(busy);
  await pinnedTurn(other, 'latest');
  const lock = tryLockFolder(busy);
  expect(inChild(other, [{ gc: { quota_bytes: 1 } }]).results[0].expired_turns).toEqual(['finished']);
  await expectKept(busy, running);
  await expectKept(busy, loose);
  lock.release();
  expect((await collectGarbage({ quota_bytes: 1 })).expired_turns).toEqual(['running']);
});

test('a store that is being written to is left for the next gc', async () => {
  const root = tempFolder();
  await pinnedTurn(root, 'old');
  await pinnedTurn(root, 'new');
  {
    using _ = await lockStore(storeFolder(root), 'shared', 0);
    await collectIfDue({ quota_bytes: 1 });
    expect(openSnapshots(root).isPinned('old')).toBe(true);
  }
  await collectIfDue({ quota_bytes: 1 });
  expect(openSnapshots(root).isPinned('old')).toBe(false);
});

test('content that another process collected is stored again when it comes back', async () => {
  const root = tempFolder({ steady: 'steady' });
  const returning = { returning: randomBytes(3_000_000) };
  writeFiles(root, returning);
  await pinnedTurn(root, 'old');
  sh(root, 'rm returning');
  await pinnedTurn(root, 'new');
  expect(inChild(root, [{ gc: { quota_bytes: 1 } }]).results[0].freed_bytes).toBeGreaterThan(3_000_000);
  writeFiles(root, returning);
  await expectKept(root, await pinnedTurn(root, 'back'));
});

test("git's objects count, and go, only once the repository has dropped them", async () => {
  const root = tempRepository({ big: randomBytes(2_000_000) });
  sh(root, 'rm big');
  const old = await pinnedTurn(root, 'old', 10);
  expect(storeSizes({}).bytes).toBeLessThan(1_000_000);
  sh(root, 'rm -rf .git');
  await pinnedTurn(root, 'new', 10);
  expect((await collectGarbage({})).bytes).toBeGreaterThan(2_000_000);
  expect(git(await copyOf(openSnapshots(root), old.id), 'fsck')).toBe('');
  expect(await collectGarbage({ quota_bytes: 1_000_000 })).toMatchObject({ expired_turns: ['old'] });
  expect(storeFiles(root, 'links')).toEqual([]);
});

test('a workspace that is gone keeps its turns, and its store goes with the last', async () => {
  const root = tempFolder();
  const kept = await pinnedTurn(root, 'turn');
  rmSync(root, { recursive: true });
  await collectGarbage({});
  expect(storeSizes({}).workspaces).toMatchObject([{ path: root }]);
  await expectKept(root, kept);
  openSnapshots(root).unpin('turn');
  expect((await collectGarbage({})).bytes).toBe(0);
});

test('a turn that changes nothing adds at most 32 KB to all that Chimera keeps', async () => {
  const cwd = tempRepository({ file: '' });
  const sizes = [];
  for (let n = 0; n < 3; n++) {
    expect((await chimera(['exec', '--no-verify', '--', 'true'], { cwd })).code).toBe(0);
    sizes.push(parseInt(sh(process.env.CHIMERA_HOME, 'du -sb')));
  }
  expect(Math.max(sizes[1] - sizes[0], sizes[2] - sizes[1])).toBeLessThanOrEqual(32_000);
});
