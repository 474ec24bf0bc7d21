import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { baseFor } from '../apply/apply.ts';
import { lastRead } from '../history/changes.ts';
import { readUndoneAt, undoState } from '../history/undo-state.ts';
import { usageError } from '../platform/errors.ts';
import { sameEntry } from '../snapshots/entry.ts';
import { addLateJournal } from './authorship/late-journal.ts';
import type { TurnWrites } from './authorship/turn-writes.ts';
import { claimCheckout } from './claim-checkout.ts';
import type { TurnRecord } from './record.ts';
import { checkoutOf } from './turn-state.ts';

const WAIT_MS = 3_600_000;
/** A file that changed this shortly before it was reported was changed by the reporter. */
const REPORT_LAG_MS = 2000;
/** An announced write may not have landed yet. */
const SECOND_LOOK_MS = 500;
/** Each operation costs more than the last, so a server that keeps writing is logged less and less often. */
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 30_000;

/** A conversation's agent stays alive, and can write after its turn has its receipt. This adds such writes to the turn. */
export class LateWrites {
  readonly #record: TurnRecord;
  readonly #stop = new AbortController();
  readonly #writes: TurnWrites | null;
  #queue: Promise<unknown> = Promise.resolve();
  #pauseMs = FIRST_PAUSE_MS;

  constructor(record: TurnRecord, writes: TurnWrites | null) {
    this.#record = record;
    this.#writes = writes;
    if (writes) writes.logNews = () => this.#logJournal(writes);
  }

  /** From now on, what the write log records joins the turn soon after. */
  follow() {
    const writes = this.#writes;
    if (!writes) return;
    writes.isTurnDone = true;
    writes.onNews = () => {
      setTimeout(() => this.#logNews(), this.#pauseMs).unref();
      this.#pauseMs = Math.min(2 * this.#pauseMs, LONGEST_PAUSE_MS);
    };
    if (writes.hasNews) writes.onNews();
    writes.close();
  }

  #logNews() {
    const writes = this.#writes;
    if (writes?.hasNews)
      this.#exclusively(async () => (writes.hasNews ? writes.logNews() : undefined)).catch(() => {});
  }

  #logJournal(writes: TurnWrites) {
    return writes.cut({ isWhole: false }, (next, journal) => addLateJournal(this.#record, journal, next));
  }

  /** A write through Chimera. It waits for the workspace, so that it never lands in another turn. */
  write(path: string, write: () => Promise<void>): Promise<void> {
    return this.#exclusively(async () => {
      const { store, snapshots, row } = this.#record;
      if (undoState(store, row.seq) === 'undone') {
        throw usageError('turn_undone', 'The turn has ended and was undone.', 'Write it in the next turn.');
      }
      if (this.#writes) return this.#writes.ownWrite(path, write).finally(this.#writes.logNews);
      const before = await snapshots.snapshotPaths(this.#head(), [path]);
      await write();
      await this.#add(before, [path]);
    });
  }

  /** A write that the agent makes itself, and reports before or after. Only without the write log. */
  reported(path: string) {
    const { store, snapshots, row } = this.#record;
    const reportedAt = Date.now();
    const changedByLaterTurn = (atMs: number) =>
      store.turns
        .inWorkspace(row.checkout_id, { from: row.seq + 1 })
        .filter(({ phase_at }) => phase_at >= atMs)
        .some(({ seq }) =>
          store.turns.summary(seq).changes.some((change) => change.path === path && change.by !== 'unknown'),
        );
    const look = () =>
      this.#exclusively(async () => {
        const changedAt =
          lstatSync(join(snapshots.root, path), { throwIfNoEntry: false })?.ctimeMs ?? reportedAt;
        // The wait for the workspace can be long, and others write meanwhile.
        if (changedAt > reportedAt + REPORT_LAG_MS || changedByLaterTurn(changedAt)) return;
        // Nor is what an undo did to it the reporter's work.
        if (readUndoneAt(store, row.seq, path)) return;
        const left = snapshots.entry(lastRead(this.#record.operations, path)!, path);
        // An older change is the user's, and becomes the state that undo goes back to.
        const before =
          changedAt < reportedAt - REPORT_LAG_MS
            ? await snapshots.snapshotPaths(this.#head(), [path])
            : await snapshots.withEntries(this.#head(), new Map([[path, left]]));
        await this.#add(before, [path]);
      }).catch(() => {});
    void look();
    setTimeout(look, SECOND_LOOK_MS).unref();
  }

  /** Stores a refusal or a permission that came after the receipt. */
  saveReceipt() {
    this.#exclusively(async () => this.#record.save()).catch(() => {});
  }

  #head() {
    const { store, row, latest } = this.#record;
    return baseFor(store, checkoutOf(store, row), latest);
  }

  async #add(before: string, paths: string[]) {
    const record = this.#record;
    if (await addLateOperation(record, before, paths))
      record.save(() => record.store.sessions.touch(record.row.session_id));
  }

  #exclusively(work: () => Promise<void>) {
    const { store, row } = this.#record;
    const next = this.#queue.then(async () => {
      this.#stop.signal.throwIfAborted();
      const lock = await claimCheckout(store, checkoutOf(store, row), {
        waitMs: WAIT_MS,
        signal: this.#stop.signal,
      });
      try {
        if (!store.turns.get(row.id))
          throw usageError('turn_deleted', 'The conversation was deleted.', 'Start a new one.');
        // The verdict may have been accepted, or given again, since this record was read.
        this.#record.receipt.verdict = store.turns.verdict(row.seq);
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
    this.#logNews();
    await Promise.race([this.#queue, new Promise((resolve) => setTimeout(resolve, SECOND_LOOK_MS).unref())]);
    this.refuse();
    await this.#queue;
  }

  refuse() {
    this.#stop.abort();
  }
}

/** Records the present state of `paths` as a late write over `before`. Says whether there was anything to record. */
export async function addLateOperation(record: TurnRecord, before: string, paths: string[]) {
  const { snapshots, state, receipt } = record;
  const after = await snapshots.snapshotPaths(before, paths);
  const isAsLeft = (path: string) =>
    sameEntry(snapshots.entry(before, path), snapshots.entry(lastRead(record.operations, path)!, path));
  const changed = (await snapshots.compare(before, after, { countsLines: false })).length > 0;
  if (!changed && paths.every(isAsLeft)) return false;
  state.mentioned = [...new Set([...state.mentioned, ...paths])];
  receipt.verdict.stale ||= changed;
  await record.addOperations([{ kind: 'late', before, after, only: paths }]);
  return true;
}
