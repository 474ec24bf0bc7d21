import type { Sql } from './sql.ts';

export interface Checkout {
  id: number;
  /** A copy is a task's. It stands in for the workspace, and has its own lock and its own operations. */
  kind: 'workspace' | 'copy';
  /** The path of the workspace, for a copy too. */
  workspace: string;
  /** Names the snapshot store, which a workspace shares with its copies. */
  store: string;
  /** Of a workspace's folder: what stays the same when it is renamed. */
  identity: string | null;
  /** Set for the copy of a race's attempt. */
  race_id: string | null;
  /** Of a copy: the task's name, and where its files are below the folder of all tasks. */
  name: string | null;
  folder: string | null;
}

const SELECT = 'SELECT id, kind, workspace, store, identity, race_id, name, folder FROM checkouts';

/** SQL for the checkouts that share the history of `?1`: of a workspace, each folder that has stood at its path. */
export const SAME_WORKSPACE = `(SELECT id FROM checkouts WHERE id = ?1 OR
  (kind, workspace, store) = (SELECT kind, workspace, store FROM checkouts WHERE id = ?1 AND kind = 'workspace'))`;

export class CheckoutTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get(id: number) {
    return this.#sql.one<Checkout>(`${SELECT} WHERE id = ?`, id)!;
  }

  /** Newest first. */
  at(workspace: string) {
    return this.#sql.all<Checkout>(
      `${SELECT} WHERE kind = 'workspace' AND workspace = ? ORDER BY id DESC`,
      workspace,
    );
  }

  withIdentity(identity: string) {
    return this.#sql.all<Checkout>(`${SELECT} WHERE identity = ? ORDER BY id DESC`, identity);
  }

  workspaces() {
    return this.#sql.all<Checkout>(`${SELECT} WHERE kind = 'workspace' ORDER BY id`);
  }

  usesStore(store: string) {
    return this.#sql.one('SELECT 1 FROM checkouts WHERE store = ?', store) !== undefined;
  }

  addWorkspace({ workspace, store, identity }: Pick<Checkout, 'workspace' | 'store' | 'identity'>) {
    const query = `INSERT INTO checkouts (kind, workspace, store, identity) VALUES ('workspace', ?, ?, ?)`;
    return this.get(Number(this.#sql.run(query, workspace, store, identity).lastInsertRowid));
  }

  /** Its copies go with it. */
  move(id: number, workspace: string) {
    this.#sql.run('UPDATE checkouts SET workspace = ?2 WHERE id = ?1 OR origin_id = ?1', id, workspace);
  }
}
