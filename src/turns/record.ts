import type { PathReason } from '../contract/error.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Session } from '../contract/session.ts';
import { lastRead } from '../history/changes.ts';
import type { AuthoredChange } from '../history/diff.ts';
import { learnFile, type Mask } from '../sandbox/mask.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import type { SnapshotId } from '../snapshots/entry.ts';
import type { StoredEvent } from '../store/events.ts';
import type { NewOperation, Operation } from '../store/operations.ts';
import type { Store } from '../store/store.ts';
import { NO_CHANGES, type Phase, type TurnRow } from '../store/turns.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { withSentences } from '../platform/sentence.ts';
import { answerParts } from './answer.ts';
import { listCallPaths } from './authorship/tool-calls.ts';
import { maskStored } from './secrets.ts';
import { summarizeTurn } from './summary.ts';
import { readTurnState, type TurnState } from './turn-state.ts';

/** What is known of a turn, in the process that runs it or in any other. */
export type TurnView = Pick<TurnRecord, 'snapshots' | 'state' | 'receipt' | 'operations'>;

/** One turn's receipt, state and event log, as they are written. All that goes in is masked. */
export class TurnRecord {
  readonly store: Store;
  readonly snapshots: Snapshots;
  readonly row: TurnRow;
  readonly mask: Mask;
  readonly receipt: Receipt;
  readonly state: TurnState;
  /** The receipt or the state holds something that the store does not. */
  unsaved = false;
  readonly #text: ReturnType<Mask['stream']>;
  readonly #secretsAtStart: number;
  readonly #listed: Record<string, Set<string>> = {};
  #logEnded: boolean;
  #waits = 0;
  #pending: StoredEvent[] = [];
  #flushing: NodeJS.Immediate | null = null;

  constructor(store: Store, snapshots: Snapshots, row: TurnRow, mask: Mask) {
    this.store = store;
    this.snapshots = snapshots;
    this.row = row;
    this.mask = mask;
    this.receipt = { ...store.turns.receipt(row.seq), workspace: row.workspace };
    this.state = readTurnState(store, row);
    this.#text = mask.stream();
    this.#secretsAtStart = mask.count();
    this.#logEnded = row.phase === 'done';
  }

  /** Oldest first. They are read from the log, since an apply adds its own. */
  get operations(): Operation[] {
    return this.store.operations.ofTurn(this.row.seq);
  }

  /** The tree as the turn has left it so far. */
  get latest(): SnapshotId {
    return lastRead(this.operations) ?? this.state.before;
  }

  emit(event: Exclude<StoredEvent, { event: 'done' }>) {
    if (this.#logEnded) return;
    if (event.event === 'token') return this.#addText(this.#text.push(event.data.text));
    // These can come between two halves of a secret.
    if (event.event !== 'features' && event.event !== 'plan') this.#addText(this.#text.flush());
    this.#queue({ event: event.event, data: this.mask.json(withSentences(event.data)) } as StoredEvent);
  }

  notice(code: string, message: string) {
    this.emit({ event: 'notice', data: { code, message } });
  }

  #addText(text: string) {
    const last = this.#pending.at(-1);
    if (last?.event === 'token') last.data.text += text;
    else if (text) this.#queue({ event: 'token', data: { text } });
  }

  #queue(event: StoredEvent) {
    this.#pending.push(event);
    this.#flushing ??= setImmediate(() => {
      this.#flushing = null;
      // On a full disk the events wait here, and `finish` reports the failure.
      try {
        this.store.transaction(() => this.#writePending());
        this.#pending = [];
      } catch {}
    });
  }

  #writePending() {
    if (this.#pending.length > 0) this.store.events.append(this.row.seq, this.#pending);
  }

  /** Stores the receipt, the state and waiting events, with whatever `more` writes, as one step. */
  save(more?: () => void) {
    this.store.transaction(() => {
      this.#writePending();
      this.store.turns.save(
        this.row.seq,
        this.mask.json({ ...withSentences(this.receipt), ...NO_CHANGES }),
        this.state,
      );
      more?.();
    });
    if (this.#flushing) clearImmediate(this.#flushing);
    this.#flushing = null;
    this.#pending = [];
    this.unsaved = false;
  }

  setPhase(phase: Exclude<Phase, 'done'>) {
    this.save(() => this.store.turns.setPhase(this.row.seq, phase));
  }

  /** The conversation shows as waiting until every wait has been ended by the function that this gives. */
  waitForUser() {
    this.#waits++;
    this.#setStatus('waiting');
    return () => {
      if (--this.#waits === 0) this.#setStatus('running');
    };
  }

  #setStatus(status: Session['status']) {
    // Only for the screens, so a full disk must not keep an answer from its request.
    try {
      this.save(() => {
        this.store.turns.setStatus(this.row.seq, status);
        this.store.sessions.touch(this.row.session_id);
      });
    } catch {}
  }

  /** Adds to one of the receipt's lists of paths, each path once. */
  list(name: 'uncovered' | 'refused_writes' | 'refused_reads', entries: PathReason[]) {
    const list = this.receipt[name];
    const listed = (this.#listed[name] ??= new Set(list.map(({ path }) => path)));
    for (const entry of entries.filter(({ path }) => !listed.has(path))) {
      listed.add(entry.path);
      list.push(entry);
    }
    this.unsaved = true;
  }

  /**
   * Logs operations of the turn, and derives the receipt's summary anew. Gives the turn's changes so far. `journal`
   * is where the writes after them go, if anywhere.
   */
  async addOperations(added: NewOperation[], journal?: string): Promise<AuthoredChange[]> {
    const { store, snapshots, row, state, mask } = this;
    snapshots.pin(
      row.id,
      added.flatMap(({ before, after }) => [before, after]),
    );
    const operations = [...this.operations, ...added];
    const { summary, files } = await summarizeTurn(snapshots, state, operations);
    for (const { path } of files)
      if (isSecretFile(path) && !path.includes('node_modules/'))
        await learnFile(mask, snapshots, lastRead(operations, path)!, path);
    Object.assign(this.receipt, summary);
    await listCallPaths(snapshots, this.receipt.calls ?? [], added);
    mask.maskOnce(summary.changes);
    const previous = state.journal;
    state.journal = journal;
    try {
      this.save(() => {
        for (const operation of added) store.operations.append(row.checkout_id, row.seq, operation);
        store.turns.saveSummary(row.seq, mask.json(summary));
      });
    } catch (error) {
      state.journal = previous;
      throw error;
    }
    return files;
  }

  /** Stores the receipt while its verdict is still to come. The log stays open. */
  leavePending() {
    const { store, row } = this;
    this.#storeReceipt(
      () => this.notice('verdict_pending', 'The workspace is free. The checks run in a copy.'),
      () => store.turns.setPending(row.seq),
    );
  }

  /** Ends the log with `verified` and `done`, and stores the receipt. */
  finish() {
    const { receipt, store, row } = this;
    const emitLast = () => {
      if (receipt.error) this.emit({ event: 'error', data: receipt.error });
      this.emit({ event: 'verified', data: receipt.verdict });
      this.#pending.push({ event: 'done', data: null });
    };
    this.#storeReceipt(emitLast, () => store.turns.finish(row.seq, receipt));
    this.endLog();
  }

  #storeReceipt(emitLast: () => void, setPhase: () => void) {
    const { receipt, store, row } = this;
    this.#addText(this.#text.flush());
    this.save();
    const leaked =
      this.mask.count() > this.#secretsAtStart && store.transaction(() => maskStored(store, row, this.mask));
    const answer = answerParts(
      store.events.batches(row.seq).flatMap((batch) => batch),
      this.mask,
    );
    receipt.answer = answer.next().value!;
    emitLast();
    this.save(() => {
      store.answers.saveRest(row.seq, answer);
      setPhase();
      store.sessions.touch(row.session_id);
    });
    // The old text is still in the write-ahead log. The turn is recorded, whether or not that can be emptied now.
    try {
      if (leaked) store.compact();
    } catch {}
  }

  /** From here on, events are dropped. */
  endLog() {
    this.#logEnded = true;
    this.#pending = [];
  }
}
