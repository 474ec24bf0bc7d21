import { join } from 'node:path';
import type { UndoResult } from '../contract/undo.ts';
import type { Executor } from '../executors/executor.ts';
import { ChimeraError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { firstFew } from '../platform/text/clip.ts';
import type { SnapshotId } from '../snapshots/snapshots.ts';
import type { Store } from '../store/store.ts';
import { readTurnState } from '../turns/turn-state.ts';

const NAMED_PATHS = 10;

export const listPaths = (paths: string[]) => firstFew(paths, NAMED_PATHS);

const list = (entries: { path: string }[]) => listPaths(entries.map(({ path }) => path));

/** The turn that a merge is the work of, and its first snapshot. A preview has no turn. */
export interface MergeTurn {
  owner: number | null;
  model: SnapshotId;
}

export interface Merged {
  result: UndoResult;
  notices: string[];
}

/** An executor whose work is a merge. `command` is the one that tries it again. */
export function mergeExecutor(
  store: Store,
  { name, command }: Record<'name' | 'command', string>,
  merge: (turn: MergeTurn) => Promise<Merged>,
): Executor {
  return {
    external: null,
    guarantees: {
      kind: 'command',
      mediatesEverything: false,
      reportsToolCalls: false,
      logsOwnChanges: true,
      agent: null,
    },
    async run({ workspace, sessionId }, host) {
      const turn = store.turns.lastInSession(sessionId)!;
      const { result, notices } = await merge({ owner: turn.seq, model: readTurnState(store, turn).before });
      if (result.conflicts.length > 0) {
        throw new ChimeraError('incomplete', {
          code: 'apply_conflict',
          message: sentence`Nothing was changed: the task and the workspace collide in ${list(result.conflicts)}.`,
          fix: sentence`\`chimera task resolve ${name}\` hands that to the task's agent. Or run \`${command}\` with \`--on-conflict keep\` or \`--on-conflict overwrite\`.`,
        });
      }
      for (const path of [...result.restored, ...result.removed, ...result.merged])
        host.mention(join(workspace, path));
      const notice = (code: string, message: string) =>
        host.emit({ event: 'notice', data: { code, message } });
      if (result.merged.length > 0)
        notice('apply_merged', sentence`Merged with later edits: ${listPaths(result.merged)}`);
      if (result.kept.length > 0) notice('apply_kept', sentence`Left as they were: ${list(result.kept)}`);
      for (const message of notices) notice('task_merge', message);
      if (result.failed.length > 0) {
        throw new ChimeraError('incomplete', {
          code: 'apply_incomplete',
          message: sentence`Not applied: ${list(result.failed)}. ${result.failed[0]!.reason}`,
          fix: sentence`Remove the cause, then run \`${command}\` again.`,
        });
      }
      return { stopped: 'end_turn' };
    },
  };
}
