import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { usageError } from '../platform/errors.ts';
import { readUndoneAt } from '../history/ledger.ts';
import { undoState } from '../apply/undo.ts';
import { claimWorkspace } from './claim-checkout.ts';
import type { TurnRecord } from './record.ts';
import { latestSnapshot } from './turn-state.ts';

const WAIT_MS = 3_600_000;
/** A file that changed this shortly before it was reported was changed by the reporter. */
const REPORT_LAG_MS = 2000;
/** An announced write may not have landed yet. */
const SECOND_LOOK_MS = 500;

/** A conversation's agent stays alive, and can write after its turn has its receipt. This adds such writes to the turn. */
export class LateWrites {
  readonly #record: TurnRecord;
  readonly #stop = new AbortController();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(record: TurnRecord) {
    this.#record = record;
  }

  /** A write through Chimera. It waits for the workspace, so that it never lands in another turn. */
  write(path: string, write: () => Promise<void>): Promise<void> {
    return this.#exclusively(async () => {
      const { snapshots, row, state } = this.#record;
      if (undoState(snapshots, row.id) === 'undone') {
        throw usageError('turn_undone', 'The turn has ended and was undone.', 'Write it in the next turn.');
      }
      const before = await snapshots.snapshotPaths(latestSnapshot(state), [path]);
      await write();
      await this.#add(before, [path]);
    });
  }

  /** A write that the agent makes itself, and reports before or after. */
  reported(path: string) {
    const { store, snapshots, row, state } = this.#record;
    const reportedAt = Date.now();
    const changedByLaterTurn = (atMs: number) =>
      store.turns
        .inWorkspace(row.workspace, { from: row.seq + 1 })
        .filter(({ phase_at }) => phase_at >= atMs)
        .some(({ seq }) =>
          store.turns.receipt(seq).changes.some((change) => change.path === path && change.by !== 'unknown'),
        );
    const look = () =>
      this.#exclusively(async () => {
        const changedAt =
          lstatSync(join(snapshots.root, path), { throwIfNoEntry: false })?.ctimeMs ?? reportedAt;
        // The wait for the workspace can be long, and others write meanwhile.
        if (changedAt > reportedAt + REPORT_LAG_MS || changedByLaterTurn(changedAt)) return;
        // Nor is what an undo did to it the reporter's work.
        if (readUndoneAt(row.id, path)) return;
        const base = latestSnapshot(state);
        // An older change is the user's, and becomes the state that undo goes back to.
        await this.#add(
          changedAt < reportedAt - REPORT_LAG_MS ? await snapshots.snapshotPaths(base, [path]) : base,
          [path],
        );
      }).catch(() => {});
    void look();
    setTimeout(look, SECOND_LOOK_MS).unref();
  }

  /** Stores a refusal or a permission that came after the receipt. */
  saveReceipt() {
    this.#exclusively(async () => this.#record.save()).catch(() => {});
  }

  async #add(before: string, paths: string[]) {
    const record = this.#record;
    if (await addLateSpan(record, before, paths))
      record.save(() => record.store.sessions.touch(record.row.session_id));
  }

  #exclusively(work: () => Promise<void>) {
    const { store, row } = this.#record;
    const next = this.#queue.then(async () => {
      this.#stop.signal.throwIfAborted();
      const lock = await claimWorkspace(store, row.workspace, { waitMs: WAIT_MS, signal: this.#stop.signal });
      try {
        if (!store.turns.get(row.id))
          throw usageError('turn_deleted', 'The conversation was deleted.', 'Start a new one.');
        await work();
      } finally {
        lock.release();
      }
    });
    this.#queue = next.catch(() => {});
    return next;
  }

  /** Waits for a write that has begun, and takes no more. */
  async close() {
    await Promise.race([this.#queue, new Promise((resolve) => setTimeout(resolve, SECOND_LOOK_MS).unref())]);
    this.refuse();
    await this.#queue;
  }

  refuse() {
    this.#stop.abort();
  }
}

/** Records the present state of `paths` as a late write over `before`. Says whether there was anything to record. */
export async function addLateSpan(record: TurnRecord, before: string, paths: string[]) {
  const { snapshots, state, receipt } = record;
  const after = await snapshots.snapshotPaths(before, paths);
  const changed = (await record.comparisons.between(before, after)).length > 0;
  if (!changed && before === latestSnapshot(state)) return false;
  state.mentioned = [...new Set([...state.mentioned, ...paths])];
  await record.addSpan({ before, after, author: 'late', late: [], unknown: [] });
  receipt.verdict.stale ||= changed;
  return true;
}
