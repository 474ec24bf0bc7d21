import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { chimera } from '../support/cli.ts';
import { git, writeFiles } from '../support/tree.ts';
import { dirtyRepository, lines, stateOf } from './support.ts';

async function open() {
  const root = dirtyRepository();
  const app = createApp({ workspace: root });
  onTestFinished(() => app.close());
  const tasks = await app.tasks();
  const names = async () => (await tasks.list()).map(({ name }) => name);

  /** Kills the command at each of its steps in turn, and calls `after` each time, also when it ran to its end. */
  async function killAtEachStep(argsFor, after) {
    for (let step = 1; ; step++) {
      const preload = `--import=${join(import.meta.dirname, 'kill-at.entry.js')}`;
      const env = { NODE_OPTIONS: preload, KILL_AT: `${step}`, KILL_IN: root };
      const { code, signal, stderr } = await chimera(['task', ...argsFor(step)], { cwd: root, env });
      await after(step);
      if (signal === 'SIGKILL') continue;
      expect({ code, stderr }).toMatchObject({ code: 0 });
      return step;
    }
  }

  async function workedIn(name) {
    const { path } = await tasks.create({ name });
    writeFiles(path, { 'a.txt': lines('task'), 'new.txt': 'new\n' });
    git(path, 'commit', '-qm', 'From the task', 'a.txt');
    return path;
  }
  return { root, app, tasks, names, killAtEachStep, workedIn };
}

test('a kill at each step of creating a task leaves a whole task, or none', async () => {
  const { root, app, tasks, names, killAtEachStep } = await open();
  const start = stateOf(root);
  const steps = await killAtEachStep(
    (step) => ['create', `t${step}`],
    async (step) => {
      if (!(await names()).includes(`t${step}`)) await tasks.create({ name: `t${step}` });
      expect([stateOf(await tasks.path(`t${step}`)), stateOf(root)]).toEqual([start, start]);
    },
  );
  expect(steps).toBeGreaterThan(3);
  await app.gc();
  expect(readdirSync(join(process.env.CHIMERA_HOME, 'spare-copies'))).toEqual([]);
});

test('after a kill at each step of an apply, it can be finished, and undone, and the task still has its work', async () => {
  const { root, app, tasks, killAtEachStep, workedIn } = await open();
  const path = await workedIn('one');
  writeFiles(root, { 'b.txt': lines('user') });
  git(root, 'commit', '-qm', 'From the user', 'b.txt');
  const [start, held] = [stateOf(root), stateOf(path)];
  const steps = await killAtEachStep(
    () => ['apply', 'one', '--no-verify'],
    async () => {
      if ((await tasks.get('one')).unapplied) {
        const { receipt } = await tasks.apply(tasks.find('one'), { verify: false });
        expect((await receipt).error).toBeNull();
      }
      expect(git(root, 'log', '--format=%s')).toBe('From the task\nFrom the user\nStart');
      expect(git(root, 'status', '--porcelain')).toBe('M notes.md\nA  staged.txt\n?? draft.txt\n?? new.txt');
      const { applied_turn, unapplied } = await tasks.get('one');
      expect([unapplied, (await app.undo(applied_turn)).ok]).toEqual([false, true]);
      expect([stateOf(root), stateOf(path)]).toEqual([start, held]);
      expect((await tasks.get('one')).paths).toEqual(['a.txt', 'new.txt']);
    },
  );
  expect(steps).toBeGreaterThan(10);
});

test('after a kill at each step of a drop, the task is there or can be restored, with all that it held', async () => {
  const { tasks, names, killAtEachStep, workedIn } = await open();
  const path = await workedIn('one');
  let held = stateOf(path);
  const steps = await killAtEachStep(
    () => ['drop', 'one', '--yes'],
    async (step) => {
      if ((await names()).length === 0) await tasks.restore('one');
      expect(stateOf(await tasks.path('one'))).toEqual(held);
      // Each drop finds an edit that no snapshot has yet.
      writeFiles(path, { [`edit-${step}`]: 'by an editor' });
      held = stateOf(path);
    },
  );
  expect(steps).toBeGreaterThan(4);
});
