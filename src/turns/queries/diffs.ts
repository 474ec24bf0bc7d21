import type { Change } from '../../contract/change.ts';
import type { Session } from '../../contract/session.ts';
import { type Filter, lastRead } from '../../history/changes.ts';
import { describeFiles, type Diff, rangeDiff, turnDiff } from '../../history/diff.ts';
import {
  changesFile,
  fileDiff,
  fileSide,
  folderDiff,
  type PatchOptions,
  toPatch,
} from '../../history/patch.ts';
import { readUndone, readUndoneAt } from '../../history/undo-state.ts';
import { usageError } from '../../platform/errors.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import { sentence } from '../../platform/sentence.ts';
import type { SnapshotId } from '../../snapshots/entry.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import type { NewOperation } from '../../store/operations.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import { operationsSoFar } from './receipts.ts';
import { maskOfTurn } from '../secrets.ts';
import { listChanges } from '../summary.ts';
import { hasFiles, readTurnState, refuseExpired, snapshotsOfTurn } from '../turn-state.ts';

/** One turn, a conversation, or a workspace's turns from one to another, both included. */
export type DiffSubject = { turn: TurnRow } | { session: Session } | { from: TurnRow; to: TurnRow };

/** The ways to read a subject's changes. The whole patch stays exact, since it is for `git apply`; one file's is for the eye, and masked. */
export function diffReader(store: Store, subject: DiffSubject) {
  const all = turnsOf(store, subject);
  const last = all.at(-1)!;
  refuseExpired(store, last);
  const snapshots = snapshotsOfTurn(store, last);
  const { kept = [], expired = [] } = Object.groupBy(all, ({ id }) =>
    snapshots.isPinned(id) ? 'kept' : 'expired',
  );
  const start = readTurnState(store, kept[0]!).before;

  async function read(options: { all?: boolean } & Filter): Promise<Diff> {
    using _ = await snapshots.hold();
    const turns = await Array.fromAsync(kept, async (turn) => ({
      seq: turn.seq,
      operations: await operationsSoFar(store, turn),
    }));
    const { operations } = turns.at(-1)!;
    if ('turn' in subject) return turnDiff(snapshots, start, operations, options);
    let end = lastRead(operations) ?? readTurnState(store, last).before;
    // A conversation goes on, so it is held against the files as they are now.
    if ('session' in subject && hasFiles(store, last)) {
      const { limits } = readTurnState(store, last);
      end = options.paths
        ? await snapshots.snapshotPaths(end, options.paths)
        : (await snapshots.snapshot({ limits, afterTurn: true })).id;
    } else end = await withLateWrites(snapshots, end, operations);
    return rangeDiff(store, snapshots, { turns, start, end }, options);
  }

  return {
    async patch(options: PatchOptions) {
      const { patch, omitted } = await toPatch(await read(options), options);
      const undone = new Set(
        'turn' in subject ? [] : kept.flatMap(({ seq }) => [...readUndone(store, seq).keys()]),
      );
      const reasons = new Map(
        omitted.map(({ path, reason }) => [
          path,
          reason === 'others' && undone.has(path) ? 'undone' : reason,
        ]),
      );
      for (const { path } of expired.flatMap(({ seq }) => store.turns.summary(seq).changes))
        reasons.set(path, 'expired');
      return { patch, omitted: [...reasons].map(([path, reason]) => ({ path, reason })) };
    },
    /** As a receipt lists them. */
    async changes({ all }: Pick<PatchOptions, 'all'> = {}): Promise<Change[]> {
      const files = (await describeFiles(await read({ all }))).filter(({ by }) => all || by !== 'unknown');
      const mentioned = kept.flatMap((turn) => readTurnState(store, turn).mentioned);
      return listChanges(files, { writeRegion: readTurnState(store, last).writeRegion, mentioned });
    },
    async fileDiff(path: string) {
      const diff = await read({ paths: [path] });
      if (!changesFile(diff, path))
        return folderDiff(await read({}), path, 'turn' in subject ? readUndone(store, last.seq) : new Map());
      const undone = 'turn' in subject ? readUndoneAt(store, last.seq, path) : null;
      const trees = kept.flatMap((turn) => [
        readTurnState(store, turn).before,
        ...store.operations.ofTurn(turn.seq).map(({ after }) => after),
      ]);
      const mask = await maskOfTurn(store, last, diff.after, ...trees);
      return mask.json(await fileDiff(diff, path, undone));
    },
    async fileSide(path: string, side: 'before' | 'after') {
      if (!isSecretFile(path)) return fileSide(await read({ paths: [path] }), path, side);
      throw usageError(
        'secret_file',
        sentence`${path} is a secret file, so its contents are not shown.`,
        'Use `chimera diff --include-secrets`.',
      );
    },
  };
}

/** Oldest first. */
function turnsOf(store: Store, subject: DiffSubject): TurnRow[] {
  if ('turn' in subject) return [subject.turn];
  if ('session' in subject) return store.turns.inSession(subject.session.id);
  const { from, to } = subject;
  const turns = store.turns
    .inWorkspace(from.checkout_id, { from: from.seq })
    .filter(({ seq }) => seq <= to.seq)
    .reverse();
  if (turns[0]?.id === from.id && turns.at(-1)!.id === to.id) return turns;
  throw usageError(
    'bad_range',
    sentence`Turn ${to.id} does not follow turn ${from.id} in one workspace.`,
    'Name the earlier turn first, as in `chimera diff EARLIER..LATER`. `chimera log` lists the turns.',
  );
}

async function withLateWrites(snapshots: Snapshots, tree: SnapshotId, operations: NewOperation[]) {
  const late = operations.flatMap(({ only = [] }) => only);
  const entries = new Map(late.map((path) => [path, snapshots.entry(lastRead(operations, path)!, path)]));
  return entries.size > 0 ? snapshots.withEntries(tree, entries) : tree;
}
