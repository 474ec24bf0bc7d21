import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChimera } from '../../test/support/cli.ts';
import { chimera, execArgs } from '../commands.ts';
import { type Row, sideBySide, speedRow, timeMs } from '../measure.ts';
import { benchTree, git } from '../trees.ts';

const READ = ['cat', 'node_modules/react/package.json'];

const megabytes = (folder: string) =>
  Number.parseInt(execFileSync('du', ['-sm', folder], { encoding: 'utf8' }));

export async function* measure(scratch: string): AsyncGenerator<Row> {
  const tree = await benchTree('JS');
  const spares = join(process.env.CHIMERA_HOME!, 'spare-copies');
  const hasSpare = () =>
    readdirSync(spares).some((name) => existsSync(join(spares, name, '.chimera-cache/holds')));
  const settle = () => execFileSync('sync', ['-f', scratch]);
  let count = 0;
  chimera(tree, execArgs(['true']));

  async function task() {
    appendFileSync(join(tree, 'package.json'), '\n');
    settle();
    const start = performance.now();
    const { child, finished } = startChimera(execArgs(READ, '--task', `task-${count++}`), { cwd: tree });
    await Promise.race([once(child.stdout, 'data'), finished]);
    const ms = performance.now() - start;
    const { code, stderr } = await finished;
    if (code !== 0) throw new Error(stderr);
    while (!hasSpare()) await sleep(200);
    return ms;
  }

  async function worktree() {
    const folder = join(scratch, 'worktree');
    settle();
    const ms = await timeMs(() => {
      git(tree, ['worktree', 'add', '-q', '--detach', folder]);
      execFileSync('cp', ['-a', join(tree, 'node_modules'), folder]);
      execFileSync(READ[0], READ.slice(1), { cwd: folder });
    });
    git(tree, ['worktree', 'remove', '--force', folder]);
    return ms;
  }

  const first = await task();
  const [ours, theirs] = await sideBySide(3, task, worktree);
  const rival = 'git worktree add, and cp -a';
  yield speedRow('P19', 'A new task, ready to run its tests, JS, after the first', ours, rival, theirs, 4);
  yield speedRow('P19', 'The same, for the first task', first, rival, theirs, null);

  const [idle, workspace] = [
    megabytes(dirname(chimera(tree, ['task', 'path', 'task-1']).trim())),
    megabytes(tree),
  ];
  yield {
    id: 'P19',
    work: 'The disk that an idle task takes, JS. The one spare takes as much',
    chimera: `${idle} MB`,
    rival: `the workspace: ${workspace} MB`,
    result: `${(idle / workspace).toFixed(2)}x its size`,
    target: null,
    met: null,
  };
}
