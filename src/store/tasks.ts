import { type Checkout, SAME_WORKSPACE } from './checkouts.ts';
import type { Sql } from './sql.ts';

/** What a task and its workspace have in common, as a snapshot of each. What differs from it is that side's own. */
export interface Ancestor {
  task: string;
  workspace: string;
}

interface TaskRecord {
  start: Ancestor;
  from: string | null;
  created_at: string;
  /** The task's files, for as long as it has no folder. */
  parked: string | null;
  /** What names the workspace's path has been pointed at the task's folder. */
  repointed?: boolean;
  /** The turn that is applying it, or was killed doing so. */
  applying?: number | null;
  /** It can no longer be restored. */
  freed?: boolean;
}

export interface TaskRow extends Checkout, TaskRecord {
  name: string;
  folder: string;
  origin_id: number;
  /** 1 for a race's attempt that nobody has gone on with. */
  is_attempt: number;
  dropped_at: number | null;
}

/** An apply or an update, which moved the ancestor. It counts for as long as its turn is not undone. */
export interface Sync {
  turn_seq: number;
  kind: 'apply' | 'update';
  before: Ancestor;
  after: Ancestor;
  /** By repository: the task's refs that hold nothing of its own at these values. */
  refs: Record<string, Record<string, string>>;
  /** The paths whose conflicts were left in the task to be resolved. */
  marked: string[];
}

const SELECT = `SELECT id, kind, workspace, store, identity, race_id, name, folder, origin_id, is_attempt, dropped_at,
  record FROM checkouts WHERE kind = 'copy'`;

/** The checkouts that are tasks. */
export class TaskTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  #where(condition: string, ...values: (string | number)[]): TaskRow[] {
    return this.#sql
      .all<TaskRow & { record: string }>(`${SELECT} AND ${condition} ORDER BY id`, ...values)
      .map(({ record, ...row }) => ({ ...row, ...JSON.parse(record) }));
  }

  get(id: number) {
    return this.#where('id = ?', id)[0]!;
  }

  /** Oldest first, like every list here. Dropped ones too. */
  all() {
    return this.#where('true');
  }

  of(origin: Checkout) {
    return this.#where(`origin_id IN ${SAME_WORKSPACE}`, origin.id);
  }

  named(origin: Checkout, name: string) {
    return this.#where(`origin_id IN ${SAME_WORKSPACE} AND name = ?2`, origin.id, name);
  }

  /** The task whose files lie in that entry of the folder of all tasks. */
  inHolder(holder: string): TaskRow | undefined {
    return this.#where(`dropped_at IS NULL AND instr(folder, ?) = 1`, `${holder}/`)[0];
  }

  add(
    origin: Checkout,
    { name, folder, race_id }: Pick<TaskRow, 'name' | 'folder' | 'race_id'>,
    record: TaskRecord,
  ) {
    const { lastInsertRowid } = this.#sql.run(
      `INSERT INTO checkouts (kind, workspace, store, origin_id, name, folder, race_id, is_attempt, record)
       VALUES ('copy', ?1, ?2, ?3, ?4, ?5, ?6, ?6 IS NOT NULL, ?7)`,
      origin.workspace,
      origin.store,
      origin.id,
      name,
      folder,
      race_id,
      JSON.stringify(record),
    );
    return this.get(Number(lastInsertRowid));
  }

  /** Sets only these fields. */
  update(id: number, fields: Partial<TaskRecord>) {
    this.#sql.run(
      'UPDATE checkouts SET record = json_patch(record, ?) WHERE id = ?',
      JSON.stringify(fields),
      id,
    );
  }

  setDropped(id: number, atMs: number | null) {
    this.#sql.run('UPDATE checkouts SET dropped_at = ? WHERE id = ?', atMs, id);
  }

  /** Makes an attempt a task like any other. */
  keep(id: number) {
    this.#sql.run('UPDATE checkouts SET is_attempt = 0 WHERE id = ?', id);
  }

  delete(id: number) {
    this.#sql.run('DELETE FROM checkouts WHERE id = ?', id);
  }

  syncs(id: number): Sync[] {
    return this.#sql
      .all<{ record: string }>('SELECT record FROM task_syncs WHERE checkout_id = ? ORDER BY rowid', id)
      .map(({ record }) => JSON.parse(record));
  }

  addSync(id: number, sync: Sync) {
    this.#sql.run('INSERT INTO task_syncs VALUES (?, ?, ?)', id, sync.turn_seq, JSON.stringify(sync));
  }

  replaceSync(id: number, sync: Sync, was: Sync) {
    this.#sql.run(
      'UPDATE task_syncs SET record = ? WHERE checkout_id = ? AND record = ?',
      JSON.stringify(sync),
      id,
      JSON.stringify(was),
    );
  }

  /** Changes when a task is added, dropped, restored or applied. */
  revision() {
    const query = `SELECT count(*), max(id), total(dropped_at), total(is_attempt), (SELECT count(*) FROM task_syncs)
      FROM checkouts WHERE kind = 'copy'`;
    return JSON.stringify(this.#sql.one(query));
  }
}
