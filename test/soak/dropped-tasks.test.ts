import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { forgetSnapshots, openSnapshots } from '../../src/snapshots/snapshots.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { tempFolder } from '../support/tree.ts';
import { MEASURED, resources } from './resources.ts';

test('a server keeps no stat cache of a task that is dropped', async () => {
  const names = Array.from({ length: 1000 }, (_, at) => [String(at).padEnd(200, 'x'), '']);
  const { client, child } = await startServer(tempFolder(Object.fromEntries(names)), { env: MEASURED });
  async function buffersAfter(...tasks) {
    for (const task of tasks) {
      await client.runTurn({
        task,
        provider_command: scriptedAgent(),
        message: script({ write: 'new' }),
        verify: false,
      });
      await client.tasks.drop(task, { force: true });
    }
    return (await resources(child)).buffersKb;
  }
  const before = await buffersAfter('a', 'b');
  // Each task's stat cache has about 700 KB.
  expect((await buffersAfter('c', 'd', 'e', 'f')) - before).toBeLessThan(700);
});

test('the snapshots of a copy that has gone are let go once they are idle', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [original, present] = [tempFolder(), tempFolder()];
  const open = (root) => openSnapshots(root, undefined, { original, cacheFolder: present });
  const roots = [present, join(present, 'gone')];
  const first = roots.map(open);
  for (const snapshots of first) snapshots.has('0'.repeat(64));
  vi.runAllTimers();
  expect(roots.map((root, at) => open(root) === first[at])).toEqual([true, false]);
});

test('no timer holds on to the snapshots of a copy that is forgotten', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const snapshots = openSnapshots(tempFolder(), undefined, {
    original: tempFolder(),
    cacheFolder: tempFolder(),
  });
  forgetSnapshots(snapshots);
  vi.advanceTimersByTime(60_000);
  expect(vi.getTimerCount()).toBe(0);
});
