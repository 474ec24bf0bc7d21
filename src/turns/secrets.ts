import { isAbsolute, join, resolve } from 'node:path';
import type { McpServer } from '../contract/config.ts';
import type { ToolCall } from '../contract/event.ts';
import type { UndoResult } from '../contract/undo.ts';
import { createMask, type Mask } from '../sandbox/mask.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import { workspacePath } from '../platform/paths.ts';
import { smallFileText, statIfPresent } from '../platform/real-path.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { readTurnState, snapshotsOfTurn, type TurnState } from './turn-state.ts';

/** The value holds nothing that a shell would run, so masking it cannot hide a command from whoever approves it. */
const ASSIGNMENT = /(?<!\w)\w{1,128}=["']?[^\s"'`$\\<>|;&()]+/g;

const secretFilesIn = (command: string) => command.split(/[\s"'`<>|;&()=]+/).filter(isSecretFile);

/** Knows the secrets from before a turn, after it, and in `others`. */
export function maskOfTurn(store: Store, turn: TurnRow, ...others: SnapshotId[]) {
  const { before, policy } = readTurnState(store, turn);
  const after = store.operations.ofTurn(turn.seq).map((operation) => operation.after);
  return createMask(snapshotsOfTurn(store, turn), [before, ...after, ...others], policy);
}

/** Masks both sides of each conflict, since they are only shown. The user's side may hold a secret that is newer than the turn. */
export async function maskConflicts(store: Store, turn: TurnRow, result: UndoResult): Promise<UndoResult> {
  if (!result.conflicts.some(({ current, target }) => current || target)) return result;
  const { limits } = readTurnState(store, turn);
  const now = await snapshotsOfTurn(store, turn).snapshot({ limits, afterTurn: true });
  const mask = await maskOfTurn(store, turn, now.id);
  const conflicts = result.conflicts.map((conflict) => ({
    ...conflict,
    ...mask.json({ current: conflict.current, target: conflict.target }),
  }));
  return { ...result, conflicts };
}

/** An agent is handed these, and can print them: they show in a list of its processes, for one. */
export function learnMcpCredentials(mask: Mask, servers: Record<string, McpServer>) {
  for (const server of Object.values(servers)) {
    const values = 'command' in server ? server.env : { url: server.url, ...server.headers };
    const args = 'command' in server ? (server.args ?? []) : [];
    // `--token VALUE` reads as `--token=VALUE`.
    const options = args.map((arg, at) =>
      /^-[\w-]+$/.test(arg) && /^[^-]/.test(args[at + 1] ?? '') ? `${arg}=${args[at + 1]}` : arg,
    );
    const text = [JSON.stringify(values ?? {}, null, 1), ...options].join('\n');
    mask.learn(text.replace(/(["=:] *)(Bearer|Basic|Token) +/gi, '$1'));
  }
}

/** Follows the workspace's secret files while an executor works, since it can write one and print it at once. */
export class SecretWatch {
  readonly #mask: Mask;
  readonly #policy: ChildPolicy;
  /** By path, the ctime at which each was last read. */
  readonly #files: Map<string, number | undefined>;

  constructor(snapshots: Snapshots, { before, policy }: TurnState, mask: Mask) {
    this.#mask = mask;
    this.#policy = policy;
    this.#files = new Map(
      snapshots.secretFiles(before).map((path) => [path, snapshots.entry(before, path)?.ctimeMs]),
    );
  }

  /** A command is shown before it has run, with whatever it will write to a secret file. */
  foresee(...parts: unknown[]) {
    const text = parts
      .flat()
      .filter((part) => typeof part === 'string')
      .join('\n');
    if (secretFilesIn(text).length > 0)
      this.#mask.learn((text.match(ASSIGNMENT) ?? []).join('\n').replaceAll(/["']/g, ''));
  }

  /** Learns what has changed in those that it knows, and in any that the call names. */
  look({ title, paths }: Pick<ToolCall, 'title' | 'paths'>) {
    const { workspace, cwd } = this.#policy;
    for (const name of [...paths.filter(isSecretFile), ...secretFilesIn(title)]) {
      const path = workspacePath(workspace, resolve(paths.includes(name) ? workspace : cwd, name));
      if (!isAbsolute(path) && !this.#files.has(path)) this.#files.set(path, undefined);
    }
    for (const [path, readAt] of this.#files) {
      const changedAt = statIfPresent(join(workspace, path))?.ctimeMs;
      if (changedAt === readAt) continue;
      this.#files.set(path, changedAt);
      this.#mask.learn(smallFileText(join(workspace, path)));
    }
  }
}

/** Masks what was stored before its secrets were known. Call it inside a transaction. Says whether there was any. */
export function maskStored(store: Store, { seq, session_id }: TurnRow, mask: Mask): boolean {
  let found = false;
  const rewrite = <T>(value: T, write: (masked: T) => void, hide = mask.json) => {
    const masked = hide(value);
    if (JSON.stringify(masked) === JSON.stringify(value)) return;
    found = true;
    write(masked);
  };
  for (const batch of store.events.batches(seq)) {
    const tokens = batch.filter((each) => each.event === 'token');
    // A value may be split across several.
    rewrite(tokens.map(({ data }) => data.text).join(''), () => {
      const stream = mask.stream();
      for (const token of tokens) {
        const text = stream.push(token.data.text) + (token === tokens.at(-1) ? stream.flush() : '');
        store.events.replace(seq, token.id, { text });
      }
    });
    for (const { id, event, data } of batch)
      if (event !== 'token') rewrite(data, (masked) => store.events.replace(seq, id, masked));
  }
  rewrite(store.turns.summary(seq), (summary) => store.turns.saveSummary(seq, summary));
  rewrite(store.sessions.get(session_id)!.title, (title) => store.sessions.rename(session_id, title));
  for (const executor of store.contexts.executors(session_id)) {
    rewrite(
      store.contexts.state(session_id, executor),
      (state) => store.contexts.saveState(session_id, executor, state),
      mask.forModel.json,
    );
  }
  return found;
}
