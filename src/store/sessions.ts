import type { AgentFeatures } from '../contract/agent.ts';
import type { TaintSource } from '../contract/permission.ts';
import type { Session } from '../contract/session.ts';
import type { ChangeFeed } from './change-feed.ts';
import { JOIN_RECHECK, VERDICT_COLUMNS, withStaleFlag } from './listed-verdict.ts';
import type { Sql } from './sql.ts';

export interface SessionQuery {
  workspace?: string;
  /** Looked for in titles, messages and answers. */
  search?: string;
  limit?: number;
}

export type Runner = Pick<Session, 'provider' | 'provider_command'>;

/** SQLite ignores the case of ASCII letters only, and takes several times as long when it does. */
export const foldForSearch = (text: string) => text.toLowerCase().normalize();

const inWorkspace = (which: string) =>
  `checkout_id IN (SELECT id FROM checkouts WHERE ${which} AND (?1 IS NULL OR workspace = ?1))`;
/** A race's attempts are listed with their race. */
const LISTED = 'NOT is_attempt';
const SELECT = `
  SELECT s.id, workspace, name AS task, title, provider, provider_command, created_at, updated_at,
    coalesce(turns.status, 'idle') AS status, ${VERDICT_COLUMNS},
    (SELECT count(*) FROM turns WHERE session_id = s.id) AS turn_count
  FROM sessions s JOIN checkouts ON checkouts.id = s.checkout_id
    LEFT JOIN turns ON turns.seq = (SELECT max(seq) FROM turns WHERE session_id = s.id) ${JOIN_RECHECK}`;
// Microseconds, so that a revision is not given out again after the newest conversation is deleted.
const NEXT_REVISION = `(SELECT max(coalesce(max(revision), 0) + 1, CAST(unixepoch('subsec') * 1e6 AS INTEGER)) FROM sessions)`;

export class SessionTable {
  readonly #sql: Sql;
  readonly #feed: ChangeFeed;

  constructor(sql: Sql, feed: ChangeFeed) {
    this.#sql = sql;
    this.#feed = feed;
  }

  /** Creates the conversation, or notes who runs its next turn. */
  enter(checkoutId: number, session: Pick<Session, 'id' | 'title'> & Runner) {
    const now = new Date().toISOString();
    const { id, title, provider, provider_command } = session;
    this.#sql.run(
      `INSERT INTO sessions (id, checkout_id, title, provider, provider_command, created_at, updated_at, revision)
       VALUES (?, ?, ?, ?, ?, ?, ?, ${NEXT_REVISION})
       ON CONFLICT DO UPDATE SET
         features = iif(provider = excluded.provider AND provider_command IS excluded.provider_command, features, NULL),
         checkout_id = excluded.checkout_id, provider = excluded.provider, provider_command = excluded.provider_command, updated_at = excluded.updated_at`,
      id,
      checkoutId,
      title,
      provider,
      provider_command,
      now,
      now,
    );
  }

  /** Tells watchers, in any process, that the conversation or one of its turns changed. */
  touch(id: string) {
    this.#sql.run(`UPDATE sessions SET revision = ${NEXT_REVISION} WHERE id = ?`, id);
    queueMicrotask(() => this.#feed.emit('sessions'));
  }

  #where(condition: string, ...values: (string | number | null)[]) {
    return this.#sql.all<Session>(`${SELECT} WHERE ${condition}`, ...values).map(withStaleFlag);
  }

  get(id: string) {
    return this.#where('s.id = ?', id).at(0);
  }

  idsWithPrefix(prefix: string) {
    const query = `SELECT id FROM sessions WHERE id >= ? AND id < ? LIMIT 2`;
    return this.#sql.all<{ id: string }>(query, prefix, `${prefix}~`).map(({ id }) => id);
  }

  list({ workspace, search, limit }: SessionQuery) {
    const pattern = search ? `%${search.replaceAll(/[\\%_]/g, '\\$&')}%` : null;
    return this.#where(
      `s.id IN (
         SELECT id FROM sessions WHERE ${inWorkspace(LISTED)} AND (?2 IS NULL OR title LIKE ?2 ESCAPE '\\' OR EXISTS (
           SELECT 1 FROM turns JOIN turn_texts ON turn_seq = seq
           WHERE session_id = sessions.id AND instr(folded, ?4)))
         ORDER BY updated_at DESC LIMIT ?3)
       ORDER BY updated_at DESC`,
      workspace ?? null,
      pattern,
      limit ?? -1,
      foldForSearch(search ?? ''),
    );
  }

  /** The latest conversation with an agent: in `workspace`, or anywhere. */
  latestWithAgent(workspace: string | null) {
    const newest = `SELECT id FROM sessions WHERE provider != 'command' AND ${inWorkspace(`kind = 'workspace'`)} ORDER BY updated_at DESC LIMIT 1`;
    return this.#where(`s.id = (${newest})`, workspace).at(0);
  }

  /** Those of one checkout, the latest first. */
  latestIn(checkoutId: number) {
    return this.#where('s.checkout_id = ? ORDER BY updated_at DESC', checkoutId);
  }

  workspaces() {
    const query = `SELECT workspace FROM sessions JOIN checkouts ON checkouts.id = checkout_id
      GROUP BY workspace ORDER BY max(updated_at) DESC`;
    return this.#sql.all<{ workspace: string }>(query).map(({ workspace }) => workspace);
  }

  revision() {
    return this.#sql.one<{ revision: number }>('SELECT coalesce(max(revision), 0) AS revision FROM sessions')!
      .revision;
  }

  count() {
    return this.#sql.one<{ count: number }>('SELECT count(*) AS count FROM sessions')!.count;
  }

  changedSince(revision: number) {
    return this.#where(`revision > ? AND ${LISTED} ORDER BY revision`, revision);
  }

  rename(id: string, title: string) {
    this.#sql.run('UPDATE sessions SET title = ? WHERE id = ?', title, id);
    this.touch(id);
  }

  delete(id: string) {
    this.#sql.run('DELETE FROM sessions WHERE id = ?', id);
    this.#sql.run(
      `DELETE FROM operations WHERE kind IN ('undo', 'redo') AND id NOT IN (SELECT operation_id FROM operation_targets)`,
    );
    this.#feed.emit('session_deleted', id);
  }

  taint(id: string) {
    return this.#sql.json<TaintSource[]>('SELECT taint FROM sessions WHERE id = ?', id) ?? [];
  }

  saveTaint(id: string, sources: TaintSource[]) {
    this.#sql.run('UPDATE sessions SET taint = ? WHERE id = ?', JSON.stringify(sources), id);
  }

  features(id: string) {
    return this.#sql.json<AgentFeatures>('SELECT features FROM sessions WHERE id = ?', id);
  }

  /** What an agent last declared, in any conversation. */
  agentFeatures(agent: string) {
    return this.#sql.json<AgentFeatures>('SELECT features FROM agent_features WHERE agent = ?', agent);
  }

  saveFeatures(id: string, agent: string, features: AgentFeatures) {
    this.#sql.run('UPDATE sessions SET features = ? WHERE id = ?', JSON.stringify(features), id);
    this.#sql.run('INSERT OR REPLACE INTO agent_features VALUES (?, ?)', agent, JSON.stringify(features));
  }
}
