import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lockCheckout } from '../../src/checkouts/lock.ts';
import { CHECKOUT } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';

const now = { waitMs: 0 };
const lockWorkspace = (workspace, wait) => lockCheckout({ kind: 'workspace', workspace }, wait);

test('U15: a folder shuts out itself and the folders inside and around it, but not its siblings', async () => {
  const outer = tempFolder();
  const lock = await lockWorkspace(join(outer, 'a'), now);
  for (const folder of [outer, join(outer, 'a'), join(outer, 'a/b/c')])
    expect(await lockWorkspace(folder, now)).toBeNull();
  (await lockWorkspace(join(outer, 'ab'), now)).release();
  lock.release();
  lock.release();
  (await lockWorkspace(outer, now)).release();
});

test('a waiter is told that it waits, and gets the lock when it is free', async () => {
  const root = tempFolder();
  const first = await lockWorkspace(root, now);
  let notices = 0;
  const second = lockWorkspace(root, { waitMs: 60_000, onRetry: () => notices++ });
  first.release();
  (await second).release();
  expect(notices).toBe(1);
});

test('a wait can be cancelled', async () => {
  const root = tempFolder();
  const lock = await lockWorkspace(root, now);
  const cancel = new AbortController();
  const waiting = lockWorkspace(root, {
    waitMs: 60_000,
    signal: cancel.signal,
    onRetry: () => cancel.abort(),
  });
  await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
  lock.release();
});

test('U15: another process holds the lock until it is killed', async () => {
  const root = tempFolder();
  const script = `const { lockCheckout } = await import(process.argv[1]);
    await lockCheckout({ kind: 'workspace', workspace: process.argv[2] }, { waitMs: 0 });
    setTimeout(() => { gc(); console.log('held'); });
    process.stdin.resume();`;
  const module = join(CHECKOUT, 'src/checkouts/lock.ts');
  const holder = spawn(process.execPath, ['--expose-gc', '-e', script, module, join(root, 'inner')]);
  await once(holder.stdout, 'data');
  expect(await lockWorkspace(root, now)).toBeNull();
  holder.kill('SIGKILL');
  await once(holder, 'exit');
  (await lockWorkspace(root, now)).release();
});
