import { globSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { historyOnHost } from '../../src/sandbox/confinement/task-view.ts';
import { edit, read, runTurn, shell, useModel } from '../native/harness.ts';
import { readText, tempFolder } from '../support/tree.ts';
import { installScriptedUi, startScriptedUi } from '../terminals/scripted-ui.ts';
import { commandsIn, dirtyRepository, stateOf } from './support.ts';

const model = useModel();

test("the native loop's tools take the workspace's path for the task's", async () => {
  const root = dirtyRepository();
  const start = stateOf(root);
  const notes = join(root, 'notes.md');
  model.play(
    shell('echo task > notes.md'),
    read(notes),
    edit(notes, 'task', 'edited'),
    shell(`cp ${notes} copy`),
  );
  const { receipt, results } = await runTurn(root, { task: 'one' });
  expect(results.map(({ ok }) => ok)).toEqual([true, true, true, true]);
  expect(receipt.changes.map(({ path }) => path)).toEqual(['copy', 'notes.md']);
  const { path } = await commandsIn(root).ok('task', 'path', 'one');
  expect([readText(path, 'copy'), stateOf(root)]).toEqual(['edited\n', start]);
});

test("an agent's own UI works in a task, undoes there, and keeps its history where Chimera looks for it", async () => {
  const cwd = tempFolder({ a: 'old' });
  const ui = await startScriptedUi({ cwd, env: installScriptedUi(tempFolder()), args: ['--task', 'one'] });
  onTestFinished(() => ui.child.kill() && ui.finished);
  await ui.prompt('first', 'pwd > where; echo said > ~/.claude/projects/transcript');
  await ui.prompt('second', 'echo new > a');
  await ui.command('undo');
  await ui.exit();
  const [task] = await commandsIn(cwd).ok('task', 'list');
  expect([task.paths, readText(task.path, 'where'), readText(cwd, 'a')]).toEqual([
    ['where'],
    `${cwd}\n`,
    'old',
  ]);

  const [written] = globSync(join(process.env.CHIMERA_HOME, 'task-agents/*/*/transcript'));
  const policy = { agent: 'claude', task: { mounted: true, agentFolder: join(written, '../..') } };
  expect(historyOnHost(policy, join(process.env.HOME, '.claude/projects/transcript'))).toBe(written);
});
