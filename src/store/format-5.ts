// Format 5 adds checkouts and the operation log. They take over each turn's list of spans, the table of
// reversals, and two databases of their own: undo.db and races.db. It has its own SQL, since it must not change
// when the tables' classes do.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DatabaseSync, type SQLInputValue } from 'node:sqlite';
import { zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import type { Direction } from '../contract/undo.ts';
import { folderIdentity, storeName } from '../platform/folder-identity.ts';
import { type UndoState } from './operations.ts';
import { Sql } from './sql.ts';

const TABLES = `
  CREATE TABLE checkouts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    workspace TEXT NOT NULL,
    store TEXT NOT NULL,
    identity TEXT,
        -- The rest is of a copy, which is a task's.
    origin_id INTEGER REFERENCES checkouts,
    race_id TEXT,
    name TEXT,
    folder TEXT,
    is_attempt INTEGER NOT NULL DEFAULT 0,
    dropped_at INTEGER,
    record TEXT
  );
  CREATE UNIQUE INDEX tasks_by_name ON checkouts (origin_id, lower(name)) WHERE dropped_at IS NULL;
CREATE INDEX checkouts_by_workspace ON checkouts (workspace);
  CREATE INDEX checkouts_by_identity ON checkouts (identity);

  CREATE TABLE operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    checkout_id INTEGER NOT NULL REFERENCES checkouts ON DELETE CASCADE,
    turn_seq INTEGER REFERENCES turns ON DELETE CASCADE,
    kind TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    details TEXT NOT NULL
  );
  CREATE INDEX operations_by_checkout ON operations (checkout_id, id);
  CREATE INDEX operations_by_turn ON operations (turn_seq, id);
  CREATE TRIGGER operations_never_change BEFORE UPDATE ON operations BEGIN
    SELECT raise(ABORT, 'The operation log is append-only.');
  END;

  -- The turns that an undo or redo moved, and the state in which it left each.
  CREATE TABLE operation_targets (
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    operation_id INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
    state TEXT NOT NULL,
    PRIMARY KEY (turn_seq, operation_id)
  ) WITHOUT ROWID;
  CREATE INDEX targets_by_operation ON operation_targets (operation_id);

  -- What it did to each path or repository of those turns.
  CREATE TABLE undo_marks (
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    key TEXT NOT NULL,
    operation_id INTEGER NOT NULL,
    value TEXT,
    PRIMARY KEY (turn_seq, key, operation_id)
  );

  CREATE TABLE journals (checkout_id INTEGER NOT NULL, list TEXT NOT NULL, items BLOB NOT NULL);

  CREATE TABLE turn_summaries (
    turn_seq INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    summary TEXT NOT NULL
  );

  CREATE TABLE rechecks (
    turn_seq INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    verdict TEXT NOT NULL,
    undo_operation INTEGER NOT NULL
  );

  -- A file has its path. An image has its bytes until its turn expires.
  CREATE TABLE attachments (
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    position INTEGER NOT NULL,
    description TEXT NOT NULL,
    bytes BLOB,
    PRIMARY KEY (turn_seq, position)
  );

  CREATE TABLE task_syncs (
    checkout_id INTEGER NOT NULL REFERENCES checkouts ON DELETE CASCADE,
    turn_seq INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    record TEXT NOT NULL
  );

  CREATE TABLE races (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    checkout_id INTEGER NOT NULL REFERENCES checkouts,
    record TEXT NOT NULL,
    cancel_asked INTEGER NOT NULL DEFAULT 0
  );

  ALTER TABLE sessions ADD COLUMN checkout_id INTEGER REFERENCES checkouts ON DELETE CASCADE;
  ALTER TABLE turns ADD COLUMN checkout_id INTEGER REFERENCES checkouts ON DELETE CASCADE;
  ALTER TABLE turns ADD COLUMN replaced_by TEXT;
  ALTER TABLE turn_records RENAME COLUMN trail TO state;
  ALTER TABLE executor_states RENAME COLUMN seen_reversal TO seen_operation;
`;

const REPLACED = `
  INSERT INTO turn_summaries SELECT turn_seq, json_object('changes', receipt -> 'changes',
    'folders', receipt -> 'folders', 'git', receipt -> 'git', 'hazards', receipt -> 'hazards') FROM turn_records;
  UPDATE turn_records SET state = json_remove(state, '$.spans'), receipt = json_replace(receipt,
    '$.changes', json_array(), '$.folders', json_array(), '$.git', json_array(), '$.hazards', json_array());
  UPDATE turns SET checkout_id = (SELECT checkout_id FROM sessions WHERE id = session_id);
  DROP TABLE reversals;
  DROP INDEX sessions_by_workspace;
  DROP INDEX turns_by_workspace;
  ALTER TABLE sessions DROP COLUMN workspace;
  ALTER TABLE sessions DROP COLUMN race_id;
  ALTER TABLE turns DROP COLUMN workspace;
  ALTER TABLE turns DROP COLUMN race_id;
  CREATE INDEX sessions_by_checkout ON sessions (checkout_id, updated_at);
  CREATE INDEX turns_by_checkout ON turns (checkout_id, seq);
`;

/** Relative to the state folder. */
export const MERGED_DATABASES = { undo: 'undo.db', races: 'races/races.db' };

const BEFORE_THE_LOG = 0;
const KINDS = { executor: 'work', verifier: 'checks', late: 'late' } as const;

interface Span {
  before: string;
  after: string;
  author: keyof typeof KINDS;
  late: string[];
  unknown: string[];
  unknownGit?: boolean;
}

export function addHistory(db: DatabaseSync) {
  db.exec(TABLES);
  const sql = new Sql(db);
  const workspaceAt = (path: string) =>
    sql.one<{ id: number }>(`SELECT id FROM checkouts WHERE kind = 'workspace' AND workspace = ?`, path)
      ?.id ??
    insert(sql, 'checkouts', {
      kind: 'workspace',
      workspace: path,
      store: storeName(path),
      identity: folderIdentity(path),
    });
  const beside = (name: string) => {
    const file = join(dirname(db.location()!), name);
    return existsSync(file) ? new DatabaseSync(file) : undefined;
  };

  importTurns(sql, ({ id, workspace, race_id, base, created_at }) => {
    const origin_id = workspaceAt(workspace);
    if (race_id === null) return origin_id;
    // An attempt becomes a task without a folder.
    const name = `race-${race_id.slice(0, 8)}-${id.slice(0, 8)}`;
    return insert(sql, 'checkouts', {
      kind: 'copy',
      workspace,
      store: storeName(workspace),
      origin_id,
      race_id,
      name,
      folder: `${origin_id}-${name}/${basename(workspace)}`,
      is_attempt: 1,
      record: JSON.stringify({ start: { task: base, workspace: base }, created_at }),
    });
  });
  using undo = beside(MERGED_DATABASES.undo);
  using races = beside(MERGED_DATABASES.races);
  importUndos(sql, undo && new Sql(undo));
  if (undo) importJournals(sql, new Sql(undo), workspaceAt);
  type RaceRow = Record<'id' | 'workspace' | 'record', string>;
  for (const race of races ? new Sql(races).all<RaceRow>('SELECT * FROM races ORDER BY seq') : []) {
    insert(sql, 'races', { id: race.id, checkout_id: workspaceAt(race.workspace), record: race.record });
  }
  db.exec(REPLACED);
}

function insert(sql: Sql, table: string, row: Record<string, SQLInputValue>): number {
  const query = `INSERT INTO ${table} (${Object.keys(row).join()}) VALUES (${Object.keys(row).fill('?').join()})`;
  return Number(sql.run(query, ...Object.values(row)).lastInsertRowid);
}

const headOf = (sql: Sql, checkoutId: number) =>
  sql.one<{ after: string }>(
    'SELECT after FROM operations WHERE checkout_id = ? ORDER BY id DESC',
    checkoutId,
  )?.after;

/** The time of an operation was not kept. */
function append(
  sql: Sql,
  checkout_id: number,
  turn_seq: number | null,
  operation: Record<'kind' | 'before' | 'after', string> & Record<string, unknown>,
): number {
  const { kind, before, after, ...details } = operation;
  const head = headOf(sql, checkout_id);
  if (head && head !== before) append(sql, checkout_id, null, { kind: 'edit', before: head, after: before });
  return insert(sql, 'operations', {
    checkout_id,
    turn_seq,
    kind,
    at_ms: 0,
    before,
    after,
    details: JSON.stringify(details),
  });
}

type SessionRow = Record<'id' | 'workspace' | 'base' | 'created_at', string> & { race_id: string | null };

function importTurns(sql: Sql, checkoutFor: (session: SessionRow) => number) {
  const sessions = `SELECT id, workspace, race_id, created_at, (SELECT state ->> 'before' FROM turns JOIN turn_records ON turn_seq = seq
    WHERE session_id = sessions.id) AS base FROM sessions ORDER BY created_at`;
  for (const session of sql.all<SessionRow>(sessions))
    sql.run('UPDATE sessions SET checkout_id = ? WHERE id = ?', checkoutFor(session), session.id);

  const turns = `SELECT seq, sessions.checkout_id, state -> 'spans' AS spans
    FROM turns JOIN turn_records ON turn_seq = seq JOIN sessions ON sessions.id = session_id ORDER BY seq`;
  for (const turn of sql.each<{ seq: number; checkout_id: number; spans: string | null }>(turns)) {
    for (const { author, unknown, unknownGit, ...span } of JSON.parse(turn.spans ?? '[]') as Span[])
      append(sql, turn.checkout_id, turn.seq, {
        ...span,
        kind: KINDS[author],
        others: unknown,
        othersGit: unknownGit,
        inferred: true,
      });
  }
}

/** The snapshots of these were not kept, so each becomes an operation that leaves the head where it is. */
function importUndos(sql: Sql, undo: Sql | undefined) {
  const turnWhere = (test: string, value: string) =>
    sql.one<{ seq: number; checkout_id: number }>(
      `SELECT seq, sessions.checkout_id FROM turns JOIN sessions ON sessions.id = session_id WHERE ${test} ORDER BY seq DESC`,
      value,
    );
  const reverse = (
    turn: { seq: number; checkout_id: number },
    kind: Direction,
    state: UndoState,
    moved: string[],
  ) => {
    const head = headOf(sql, turn.checkout_id) ?? '';
    const id = append(sql, turn.checkout_id, null, { kind, before: head, after: head, moved });
    insert(sql, 'operation_targets', { turn_seq: turn.seq, operation_id: id, state });
    return id;
  };

  // What the agents are still to be told. The states that follow replace the one given here.
  const seen = sql.all<{ rowid: number; session_id: string; seen: number }>(
    'SELECT rowid, session_id, seen_operation AS seen FROM executor_states WHERE seen_operation > 0',
  );
  const seenBySession = Map.groupBy(seen, ({ session_id }) => session_id);
  type Reversal = { id: number; session_id: string; action: Direction; paths: string };
  for (const { id, session_id, action, paths } of sql.all<Reversal>('SELECT * FROM reversals ORDER BY id')) {
    const operation = reverse(turnWhere('session_id = ?', session_id)!, action, 'applied', JSON.parse(paths));
    for (const { rowid } of seenBySession.get(session_id)?.filter((row) => row.seen >= id) ?? [])
      sql.run('UPDATE executor_states SET seen_operation = ? WHERE rowid = ?', operation, rowid);
  }

  for (const { id, state } of undo?.all<{ id: string; state: UndoState }>('SELECT id, state FROM turns') ??
    []) {
    const turn = turnWhere('turns.id = ?', id);
    if (!turn) continue;
    const rows = undo!.all<Record<'key' | 'value', string>>(
      'SELECT key, value FROM undone WHERE turn = ?',
      id,
    );
    const marks = new Map(
      rows.map(({ key, value }): [string, OldMarkValue] => [JSON.parse(key), JSON.parse(value)]),
    );
    const used = [...marks].filter(([path, mark]) => !movedNothing(mark!) || isOfDatabase(path, marks));
    const now = used.length === 0 && marks.size > 0 ? 'applied' : state;
    reverse(turn, now === 'applied' ? 'redo' : 'undo', now, []);
    for (const [key, mark] of used)
      insert(sql, 'undo_marks', {
        turn_seq: turn.seq,
        key: JSON.stringify(key),
        operation_id: BEFORE_THE_LOG,
        value: JSON.stringify(markValue(mark)),
      });
  }
}

/** Format 4 counted a path as undone where there was nothing to move, which kept a later undo from it. */
const movedNothing = ({ moves }: NonNullable<OldMarkValue>) =>
  moves.length > 0 && moves.every(({ from, to }) => identityOf(from) === identityOf(to));

const identityOf = (side: OldSide) =>
  side && [side.type, side.mode, side.type === 'file' && side.hash, side.target].join();

/** A database's files are marked together, whether or not each moved. */
const isOfDatabase = (path: string, marks: Map<string, unknown>) =>
  marks.has(`${path.replace(/-(wal|shm|journal)$/, '')}-shm`);

type OldSide = { type: string; mode: number; hash?: string; target?: string } | null;
type OldMarkValue = { spans?: number[]; moves: Record<'from' | 'to', OldSide>[]; gitItems?: string[] } | null;

const markValue = (old: OldMarkValue) => old && { ...old, spans: undefined, operations: old.spans };

/** An undo, redo or apply that was killed. The next command finishes it, as it would have. */
function importJournals(sql: Sql, undo: Sql, workspaceAt: (path: string) => number) {
  const rows = undo.all<{ root: string; key: string; value: string | Uint8Array }>(
    'SELECT * FROM journals ORDER BY rowid',
  );
  const seqOf = (id: string) => sql.one<{ seq: number }>('SELECT seq FROM turns WHERE id = ?', id)?.seq;
  const bySeq = <Item extends { turnId: string }>(items: Item[]) =>
    items.map(({ turnId, ...item }) => ({ ...item, seq: seqOf(turnId) })).filter(({ seq }) => seq);
  for (const [root, own] of Map.groupBy(rows, (row) => row.root)) {
    const list = <Item>(name: string): Item[] =>
      own
        .filter(({ key }) => key === name)
        .flatMap(({ value }) =>
          JSON.parse(typeof value === 'string' ? value : zstdDecompressSync(value).toString()),
        );
    const { operation, saved, turns } = list<{
      operation: string;
      saved: string;
      turns: { turnId: string }[];
    }>('head')[0]!;
    const marks = list<{ turnId: string; undone: OldMarkValue }>('mark');
    const applying = `SELECT max(seq) AS seq FROM turns WHERE workspace = ? AND race_id IS NULL AND phase != 'done'`;
    const undoes = marks.some(({ undone }) => undone?.moves.length || undone?.gitItems);
    const head = {
      token: operation,
      saved,
      kind: turns.length === 0 ? 'apply' : undoes ? 'undo' : 'redo',
      owner: turns.length === 0 ? sql.one<{ seq: number | null }>(applying, root)!.seq : null,
      targets: bySeq(turns),
      kept: [],
    };
    const lists = {
      head: [head],
      steps: list('step'),
      marks: bySeq(marks.map((mark) => ({ ...mark, undone: markValue(mark.undone) }))),
    };
    for (const [name, items] of Object.entries(lists))
      insert(sql, 'journals', {
        checkout_id: workspaceAt(root),
        list: name,
        items: zstdCompressSync(JSON.stringify(items)),
      });
  }
}
