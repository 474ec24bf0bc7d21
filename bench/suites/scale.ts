// Time and peak memory at a large size and at ten times it. SCALE=turns,output runs only those cases.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { newId } from '../../src/turns/plan.ts';
import { formatMs, type Row } from '../measure.ts';
import { longOutput, manyCalls } from '../scale/agent.ts';
import type { Case } from '../scale/case.ts';
import { deletedPackages, largeFile, manyChanges, realTree } from '../scale/files.ts';
import { editedFile, history } from '../scale/history.ts';
import { manyTasks, monorepo, oldRepository } from '../scale/projects.ts';
import type { Usage } from '../usage.ts';

const CASES: Record<string, [size: number, unit: string, run: Case]> = {
  tree: [1, 'copies of npm', realTree],
  turns: [1000, 'turns in one conversation', history()],
  conversations: [1000, 'conversations', history(newId)],
  blame: [1000, 'turns that change one file', editedFile],
  changes: [5000, 'changed files in one folder', manyChanges(Infinity)],
  spread: [5000, 'changed files, ten to a folder', manyChanges(10)],
  packages: [3, 'copies of npm in node_modules', deletedPackages],
  file: [200, 'MB in one file', largeFile],
  calls: [200, 'calls in one turn', manyCalls],
  output: [10, 'MB of agent output', longOutput],
  repository: [30, 'git packs', oldRepository],
  monorepo: [20, 'packages in a monorepo', monorepo],
  tasks: [5, 'tasks', manyTasks],
};

const describe = ({ ms, peakBytes }: Usage) => `${formatMs(ms)}, ${Math.round(peakBytes / 1e6)} MB`;

export async function* measure(scratch: string): AsyncGenerator<Row> {
  for (const name of process.env.SCALE?.split(',') ?? Object.keys(CASES)) {
    const [size, unit, run] = CASES[name];
    async function* runAt(count: number) {
      const folder = join(scratch, `${name}-${count}`);
      process.env.CHIMERA_HOME = join(folder, 'chimera');
      for (const part of ['chimera', 'project']) mkdirSync(join(folder, part), { recursive: true });
      yield* run(join(folder, 'project'), count);
      rmSync(folder, { recursive: true });
    }
    const smaller = new Map(await Array.fromAsync(runAt(size)));
    const sizes = [size, size * 10].map((count) => count.toLocaleString('en')).join(' → ');
    for await (const [work, large] of runAt(size * 10)) {
      const small = smaller.get(work)!;
      yield {
        id: 'Scale',
        work: `${sizes} ${unit}: ${work}`,
        chimera: `${describe(small)} → ${describe(large)}`,
        rival: 'none',
        result: `CPU ${formatMs(small.cpuMs)} → ${formatMs(large.cpuMs)}`,
        target: null,
        met: null,
      };
    }
  }
}
