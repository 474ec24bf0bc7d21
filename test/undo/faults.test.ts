import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { collectIfDue } from '../../src/snapshots/gc/gc.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { AS_NORMAL_USER, chimeraJson } from '../support/cli.ts';
import { smallDisk } from '../support/small-disk.ts';
import { describeTree, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { gitState, killedAt, numbered, pathsOf, redo, shell, turn, undo } from './turns.ts';

const app = createApp({ workspace: tempFolder() });
afterAll(() => app.close());

describe('U13', () => {
  const killed = (command, root, step) =>
    killedAt(step, root, [command, '--on-conflict', 'overwrite'], AS_NORMAL_USER);
  const temporaries = (root) => globSync(['**/.chimera-*', '.git/**/.chimera-*'], { cwd: root });

  test('a kill at each step of undo leaves whole files, and the next start finishes the job', async () => {
    const root = tempRepository({ merged: numbered(9), forced: 'old', retyped: 'old', 'sealed/a': 'old' });
    shell(root, 'chmod 555 sealed');
    const [before, gitBefore] = [describeTree(root), gitState(root)];
    gitBefore.status = expect.stringMatching(/not staged[^]*\)\s+modified: +merged\s+no changes added/);
    const { turn_id } = await turn(
      root,
      `sed -i 1d merged; echo turn | tee forced sealed/a; rm retyped; mkdir retyped; ln -s x retyped/link; git commit -qam Turn`,
    );
    shell(root, 'echo user | tee -a merged forced');
    const [after, gitAfter] = [describeTree(root), gitState(root)];
    before.merged = describeTree(tempFolder({ merged: `${numbered(9)}user\n` })).merged;

    let step = 1;
    for (; await killed('undo', root, step); step++) {
      const found = describeTree(root);
      for (const path of ['merged', 'forced', 'sealed/a'])
        expect([before[path], after[path]]).toContain(found[path]);
      expect((await app.undo(turn_id, { on_conflict: 'overwrite' })).ok).toBe(true);
      expect([describeTree(root), gitState(root), temporaries(root)]).toEqual([before, gitBefore, []]);
      await app.redo(turn_id, {});
      expect([describeTree(root), gitState(root)]).toEqual([after, gitAfter]);
    }
    expect(step).toBeGreaterThan(20);
  }, 240_000);

  test('a kill at each step of redo leaves whole files, and a second redo finishes the job', async () => {
    const root = tempFolder({ merged: numbered(9), forced: 'old', retyped: 'old', gone: 'old' });
    const { turn_id } = await turn(
      root,
      'sed -i 1d merged; echo turn > forced; rm gone retyped; mkdir retyped; ln -s x retyped/link',
    );
    const after = describeTree(root);
    after.merged = describeTree(tempFolder({ merged: `${readText(root, 'merged')}user\n` })).merged;
    await app.undo(turn_id, {});
    shell(root, 'echo user | tee -a merged forced');
    const undone = describeTree(root);

    let step = 1;
    for (; await killed('redo', root, step); step++) {
      const found = describeTree(root);
      for (const path of ['merged', 'forced', 'gone'])
        expect([undone[path], after[path]]).toContain(found[path]);
      expect((await app.redo(turn_id, { on_conflict: 'overwrite' })).ok).toBe(true);
      expect([describeTree(root), temporaries(root)]).toEqual([after, []]);
      expect(await app.receipt(turn_id)).toMatchObject({ undone: false, partly_undone: false });
      // What the redo overwrote comes back.
      await app.undo(turn_id, {});
      expect(describeTree(root)).toEqual(undone);
    }
    expect(step).toBeGreaterThan(10);
  }, 120_000);

  test('a turn finishes an interrupted undo first, and what the user wrote in between stays', async () => {
    const root = tempFolder({ a: 'old', b: 'old', c: 'old' });
    const { turn_id } = await turn(root, 'echo turn | tee a b c');
    expect(await killed('undo', root, 4)).toBe(true);
    expect(temporaries(root)).not.toEqual([]);
    writeFiles(root, { b: 'user' });
    expect((await turn(root, 'true')).changes).toEqual([]);
    expect([...['a', 'b', 'c'].map((path) => readText(root, path)), ...temporaries(root)]).toEqual([
      'old',
      'user',
      'old',
    ]);
    expect(await app.receipt(turn_id)).toMatchObject({ partly_undone: true });
  });
});

test('gc does not expire a turn in the middle of its undo', async () => {
  const root = tempFolder({ a: 'old' });
  const { turn_id } = await turn(root, 'echo new > a');
  await turn(root, 'touch b');
  const ws = openSnapshots(root);
  const snapshotPaths = ws.snapshotPaths.bind(ws);
  vi.spyOn(ws, 'snapshotPaths').mockImplementationOnce(async (...args) => {
    await collectIfDue({ quota_bytes: 1 });
    return snapshotPaths(...args);
  });
  expect(await app.undo(turn_id, {})).toMatchObject({ ok: true, restored: ['a'] });
});

describe('U14', () => {
  test('a damaged copy fails by its path, and the file is left as it is', async () => {
    const env = { CHIMERA_HOME: tempFolder() };
    const root = tempFolder({ small: 'old' });
    shell(root, 'head -c 3000000 /dev/urandom > large');
    await turn(root, 'echo new | tee small large', { env });
    shell(
      env.CHIMERA_HOME,
      `dd if=/dev/zero of=$(find . -size +2900k ! -name '*.db*') bs=1 seek=1500000 count=64 conv=notrunc`,
    );
    const result = await undo(root, [], { env });
    expect([result.code, result.restored, pathsOf(result.failed)]).toEqual([4, ['small'], ['large']]);
    expect(Object.keys(describeTree(root))).toEqual(['large', 'small']);
    expect(readText(root, 'large')).toBe('new\n');
  });

  test('a moved file whose copy has rotted unseen is not removed, and a second undo moves it back', async () => {
    const env = { CHIMERA_HOME: tempFolder() };
    const root = tempFolder();
    shell(root, 'head -c 3000000 /dev/urandom > a');
    const before = describeTree(root);
    // Under its own inode it would be renamed back, which needs no copy.
    await turn(root, 'cp a b; rm a', { env });
    shell(
      env.CHIMERA_HOME,
      `pack=$(find . -size +2900k ! -name '*.db*'); touch -r $pack time
       dd if=/dev/zero of=$pack bs=1 seek=1500000 count=64 conv=notrunc; touch -r time $pack`,
    );
    expect((await undo(root, [], { env })).code).toBe(4);
    expect(describeTree(root)).toEqual({ b: before.a });
    expect((await undo(root, [], { env })).code).toBe(0);
    expect(describeTree(root)).toEqual(before);
  });

  test('a store that has lost its files fails by path, and changes nothing', async () => {
    const env = { CHIMERA_HOME: tempFolder() };
    const root = tempFolder({ a: 'old' });
    await turn(root, 'echo new | tee a b', { env });
    const after = describeTree(root);
    shell(env.CHIMERA_HOME, "find . -name '*.pack' -delete");
    const result = await undo(root, [], { env });
    expect([result.code, pathsOf(result.failed)]).toEqual([4, ['a', 'b']]);
    expect(describeTree(root)).toEqual(after);
  });

  test('a full or read-only disk fails by path, leaves no part of a file, and a later undo finishes', async () => {
    const { folder, prefix, run } = await smallDisk('4m');
    run('head -c 3000000 /dev/urandom > large; echo old > small');
    const before = run('sha1sum *');
    await turn(folder, `cd ${folder}; echo new | tee large small`, { prefix });
    run(`head -c 3000000 /dev/zero > filler; mount -o remount,ro,bind ${folder}`);
    expect(pathsOf((await undo(folder, [], { prefix })).failed)).toEqual(['large', 'small']);
    run(`mount -o remount,rw,bind ${folder}`);
    expect(await undo(folder, [], { prefix })).toMatchObject({
      code: 4,
      restored: ['small'],
      failed: [{ path: 'large', reason: expect.stringContaining('disk is full') }],
    });
    expect(run('ls -A; cat large; rm filler')).toBe('filler\nlarge\nsmall\nnew\n');
    expect((await undo(folder, [], { prefix })).code).toBe(0);
    expect(run('sha1sum *')).toBe(before);
  });

  test('a disk with room for few files at a time is enough', async () => {
    const { folder, prefix, run } = await smallDisk('4m');
    const fill = 'for name in $(seq 150); do head -c 20000 /dev/urandom > $name; done';
    run(fill);
    const before = run('sha1sum *');
    await turn(folder, `cd ${folder}; ${fill}`, { prefix });
    expect(await undo(folder, [], { prefix })).toMatchObject({ code: 0, failed: [] });
    expect(run('sha1sum *')).toBe(before);
  });

  test('a deleted .git that only partly fits on the disk is finished by a later undo', async () => {
    const { folder, prefix, run } = await smallDisk('4m');
    run('git init -q; head -c 1500000 /dev/urandom > a; git add a; git commit -qm Start');
    await turn(folder, `cd ${folder}; rm -rf .git`, { prefix });
    run('head -c 2000000 /dev/zero > filler');
    expect(await undo(folder, [], { prefix })).toMatchObject({ code: 4, git: [] });
    run('rm filler');
    expect((await undo(folder, [], { prefix })).code).toBe(0);
    expect(run('git fsck --full && git status --short')).toBe('');
  });

  test('an undo that only just has room to begin is recorded in the room that it frees', async () => {
    const { folder, prefix, run } = await smallDisk('8m');
    const options = { prefix, env: { CHIMERA_HOME: join(folder, 'state') } };
    const root = join(folder, 'work');
    const inRoot = (command, ...args) =>
      chimeraJson([command, '-C', root, ...args], { cwd: folder, ...options });
    run('mkdir work');
    await inRoot('exec', '--sandbox', 'off', '--', 'sh', '-c', 'head -c 3000000 /dev/zero > large');
    await inRoot('undo');
    await inRoot('redo');
    let freeKib = 48;
    do run(`cat /dev/zero >> filler; truncate -s -${(freeKib += 16)}K filler`);
    while ((await inRoot('undo')).code !== 0 && freeKib < 512);
    expect([freeKib > 64, run('ls work'), (await inRoot('show')).json.undone]).toEqual([true, '', true]);
  });

  test('nothing is overwritten while the store has no room to save it', async () => {
    const { folder, prefix, run } = await smallDisk('8m');
    const options = { prefix, env: { CHIMERA_HOME: join(folder, 'state') } };
    const root = tempFolder({ a: 'old' });
    await turn(root, `cd ${root}; echo new > a; touch b`, options);
    shell(root, 'head -c 3000000 /dev/urandom > a');
    const edited = describeTree(root);
    run('cat /dev/zero > filler; truncate -s -1M filler');
    const refused = await undo(root, ['--on-conflict', 'overwrite'], options);
    expect([refused.code, pathsOf(refused.failed)]).toEqual([4, ['a', 'b']]);
    expect(refused.failed[0].reason).toContain('disk is full');
    expect(describeTree(root)).toEqual(edited);
    run('rm filler');
    expect((await undo(root, ['--on-conflict', 'overwrite'], options)).code).toBe(0);
    expect(existsSync(join(root, 'b'))).toBe(false);
    await redo(root, [], options);
    expect(describeTree(root)).toEqual(edited);
  });
});
