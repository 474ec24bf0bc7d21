// Which refs an apply or an update moves. Commits are never lost to a collision: they get a branch of their own.
import type { Merge } from '../../apply/merge-copy.ts';
import type { Plan } from '../../apply/plan.ts';
import { sentence } from '../../platform/sentence.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import type { Sync, TaskRow } from '../../store/tasks.ts';
import { ownRefs, type TaskWork } from '../work.ts';
import { RefMoves, type Side } from './ref-moves.ts';
import { readRefs } from './refs.ts';
import { replayCommits } from './replay.ts';

export interface Carrying extends NonNullable<Merge['git']> {
  /** These two are filled when it has been added to a plan. */
  shared: Sync['refs'];
  notices: string[];
}

type At = { snapshots: Snapshots; snapshot: SnapshotId };
type Pair = { task: Side & TaskWork['repositories'][number]; workspace: Side };
type Carry = (pair: Pair, refs: [string, string][], plan: Plan, carrying: Carrying) => Promise<string[][]>;

const short = (ref: string) => ref.replace(/^refs\/(heads|tags)\//, '');

async function carrying(
  work: TaskWork,
  at: Record<keyof Pair, At>,
  { into, refsOf, carry }: { into: keyof Pair; refsOf(pair: Pair): [string, string][]; carry: Carry },
): Promise<Carrying> {
  const inWorkspace = await readRefs(at.workspace.snapshots, at.workspace.snapshot);
  const pairs = work.repositories
    .flatMap((own): Pair[] => {
      const other = inWorkspace.find(({ key }) => key === own.key);
      return other ? [{ task: { ...own, ...at.task }, workspace: { ...other, ...at.workspace } }] : [];
    })
    .filter((pair) => refsOf(pair).length > 0);
  const result: Carrying = {
    paths: [...new Set(pairs.map((pair) => pair[into].commonFolder))],
    shared: {},
    notices: [],
    async addTo(plan) {
      for (const pair of pairs)
        result.shared[pair.task.key] = Object.fromEntries(await carry(pair, refsOf(pair), plan, result));
    },
  };
  return result;
}

/** The task's commits, branches and tags, for the workspace. */
export const carryHome = (task: TaskRow, work: TaskWork, at: Record<keyof Pair, At>) =>
  carrying(work, at, {
    into: 'workspace',
    refsOf: (pair) => ownRefs(pair.task),
    async carry({ task: source, workspace: target }, refs, plan, { notices }) {
      await using moves = await RefMoves.open(plan, source, target, task.workspace);
      for (const [name, tip] of refs) {
        const [base, onto] = [source.shared.get(name), target.refs.get(name)];
        if (onto === tip) continue;
        const isBranch = name.startsWith('refs/heads/');
        let value = name !== 'HEAD' && (onto === base || !onto) ? tip : null;
        if (!value && isBranch && base && onto)
          value = await replayCommits(moves.git, { base, tip, onto }).catch(() => null);
        if (value && (value === onto || (await moves.move(name, value)))) continue;

        const isHead = name === 'HEAD' || name === source.head.branch;
        const stem = `refs/${name.startsWith('refs/tags/') ? 'tags' : 'heads'}/task-${task.name}${isHead ? '' : `-${short(name).replaceAll('/', '-')}`}`;
        let own = stem;
        const isFree = async () =>
          [undefined, base, tip].includes(target.refs.get(own)) && (await moves.move(own, tip));
        for (let count = 2; !(await isFree()); count++) own = `${stem}-${count}`;
        notices.push(
          sentence`The task's commits do not fit onto ${short(name)} as it is now, so they are on ${short(own)}.`,
        );
      }
      await moves.grant(`task apply: ${task.name}`);
      return refs;
    },
  });

/** The workspace's refs, for those of the task that hold nothing of its own. */
export const carryIn = (task: TaskRow, work: TaskWork, at: Record<keyof Pair, At>) =>
  carrying(work, at, {
    into: 'task',
    refsOf: ({ task: own, workspace }) =>
      [...workspace.refs].filter(
        ([name, value]) =>
          /^refs\/(heads|tags|remotes)\//.test(name) &&
          own.refs.get(name) !== value &&
          own.refs.get(name) === own.shared.get(name) &&
          // The files that come with it are those of the workspace's own branch.
          (name !== own.head.branch || name === workspace.head.branch),
      ),
    async carry({ task: target, workspace: source }, refs, plan) {
      await using moves = await RefMoves.open(plan, source, target, task.workspace);
      const moved = [];
      for (const ref of refs) if (await moves.move(...ref)) moved.push(ref);
      await moves.grant('task update');
      return moved;
    },
  });
