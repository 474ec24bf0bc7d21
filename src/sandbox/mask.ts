import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { smallFileText } from '../platform/real-path.ts';
import type { TextStream } from '../platform/terminal-text.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import type { ChildPolicy } from './policy.ts';
import { credentialsInFile, credentialsInVariable } from './credential-values.ts';
import { findRepository } from './confinement/git/repository.ts';
import { policyEnvironment } from './confinement/variables.ts';

export interface Mask {
  text(text: string): string;
  /** Masks every string in a JSON value. */
  json<T>(value: T): T;
  /** Promises that a long list will not change, so that `json` goes through it only when there is a new secret. */
  maskOnce(list: unknown[]): void;
  /** Holds text back only while it could be the start of a secret. */
  stream(): TextStream;
  learn(secretFileContent: string): void;
  /** How many values it hides. */
  count(): number;
  /** For what a model reads, where a password that is also an ordinary word of the project must stay legible. */
  forModel: Pick<Mask, 'text' | 'json'> & { newPlainSecrets(): string[]; markOrdinary(word: string): void };
}

export const MASKED = '[masked]';
const MAX_SECRET_FILE_BYTES = 4 * 2 ** 20;
/** Secrets are looked up by their first characters, so the cost does not grow with their number. */
const HEAD = 4;
/** So many are searched for exactly. More are first narrowed down by their characters, which ordinary text often has too. */
const FEW_HEADS = 200;
/** A development password is often the project's name. Masked in a path or a fixed value, it would only break that. */
const PLAIN_WORD = /^[a-z_-]{1,15}$/i;
const NAMING_KEY =
  /^(paths?|renamed_\w+|ignored_folder|workspace|kind|by|state|status|executor|external|stopped_reason|role|type|toolName)$/;

const GIT_LOGIN = /https?:\/\/[^\s/]+@|\bauthorization:.*/gi;
/** In a command line, SQL or a netrc file. */
const LEADS_TO_PASSWORD = /(\b(password|identified by)\s+["']?|\s-p)$/i;
const CONTEXT = 200;

/** Whether the text at a range may stay as it is. */
type Spares = (text: string, start: number, end: number) => boolean;
const isPlainWord: Spares = (text, start, end) => PLAIN_WORD.test(text.slice(start, end));

function standsAsPassword(text: string, start: number, end: number) {
  const word = text.slice(start, end);
  const before = text
    .slice(Math.max(0, start - CONTEXT), start)
    .split('\n')
    .at(-1)!;
  const after = text.slice(end, end + CONTEXT).split('\n', 1)[0]!;
  if (LEADS_TO_PASSWORD.test(before)) return true;
  if (!/[=:>]\s*["']?$/.test(before)) return text.length < CONTEXT && text.trim() === word;
  // In a command line or a list, more follows the value.
  return credentialsInFile(before + word + after).some((value) => value.split(/[\s,)]/, 1)[0] === word);
}

/** Knows the secrets in this process's environment, forwarded or not, and those in the workspace's secret files. */
export async function createMask(
  snapshots: Snapshots,
  ids: SnapshotId | SnapshotId[],
  policy: ChildPolicy,
): Promise<Mask> {
  const passed = new Set(policyEnvironment(policy).forwarded).intersection(new Set(policy.allow.pass_env));
  const mask = maskOf(
    Object.entries(process.env).flatMap(([name, value]) =>
      credentialsInVariable(name, value!, passed.has(name)),
    ),
  );
  for (const snapshot of new Set([ids].flat()))
    for (const path of snapshots.secretFiles(snapshot)) await learnFile(mask, snapshots, snapshot, path);
  const repository = findRepository(snapshots.root);
  // CI keeps its token there, and `git remote -v` shows it.
  if (repository)
    mask.learn(smallFileText(join(repository.gitFolder, 'config')).match(GIT_LOGIN)?.join('\n') ?? '');
  return mask;
}

export async function learnFile(mask: Mask, snapshots: Snapshots, snapshot: SnapshotId, path: string) {
  const entry = snapshots.entry(snapshot, path);
  if (entry?.type === 'file' && entry.size <= MAX_SECRET_FILE_BYTES)
    mask.learn(String(await snapshots.readFile(snapshot, path)));
  // Often a link to a file that several checkouts share.
  else if (entry?.type === 'link' || entry?.type === 'uncovered')
    mask.learn(smallFileText(join(snapshots.root, path)));
}

export function maskOf(values: string[]): Mask {
  const byHead = new Map<string, Set<string>>();
  const shortStarts = new Set<string>();
  const newPlain: string[] = [];
  const ordinary = new Set<string>();
  let heads: RegExp | null = null;
  let longest = 0;
  /** Each with what it was last masked to. Every new secret makes `heads` anew. */
  const lasting = new WeakMap<unknown[], { heads?: RegExp; masked?: unknown[] }>();

  function add(secrets: string[]) {
    if (secrets.length === 0) return;
    for (const value of secrets.filter(({ length }) => length >= HEAD)) {
      if (PLAIN_WORD.test(value) && !byHead.get(value.slice(0, HEAD))?.has(value)) newPlain.push(value);
      const quoted = JSON.stringify(value).slice(1, -1);
      for (const form of new Set([value, quoted, encodeURIComponent(value.toWellFormed())])) {
        const head = form.slice(0, HEAD);
        byHead.set(head, (byHead.get(head) ?? new Set<string>()).add(form));
        for (let length = 1; length < HEAD; length++) shortStarts.add(form.slice(0, length));
        longest = Math.max(longest, form.length);
      }
    }
    const characters = (at: number) =>
      RegExp.escape([...new Set(byHead.keys().map((head) => head[at]))].join(''));
    const pattern =
      byHead.size <= FEW_HEADS
        ? [...byHead.keys()].map(RegExp.escape).join('|')
        : Array.from({ length: HEAD }, (_, at) => `[${characters(at)}]`).join('');
    heads = byHead.size > 0 ? new RegExp(pattern, 'g') : null;
  }

  const candidates = (text: string, at: number) => byHead.get(text.slice(at, at + HEAD))?.values() ?? [];

  /** Where secrets lie. Those that overlap make one range, so that no part of either shows. */
  function ranges(text: string): [start: number, end: number][] {
    const found: [number, number][] = [];
    for (let match; (match = heads?.exec(text)); heads!.lastIndex = match.index + 1) {
      for (const secret of candidates(text, match.index)) {
        if (!text.startsWith(secret, match.index)) continue;
        const last = found.at(-1);
        const end = match.index + secret.length;
        if (last && match.index < last[1]) last[1] = Math.max(last[1], end);
        else found.push([match.index, end]);
      }
    }
    return found;
  }

  /** Colour can fall inside a secret, as with `grep --color`, and a screen that drops it would show the whole. */
  function text(input: string, spares?: Spares): string {
    const masked = replace(input, spares);
    if (spares === isPlainWord || !masked.includes('\x1b')) return masked;
    const bare = stripVTControlCharacters(masked);
    const again = replace(bare, spares);
    return again === bare ? masked : again;
  }

  const isOrdinary: Spares = (input, start, end) =>
    ordinary.has(input.slice(start, end)) && !standsAsPassword(input, start, end);

  function replace(input: string, spares?: Spares): string {
    let output = '';
    let from = 0;
    for (const [start, end] of ranges(input)) {
      if (spares?.(input, start, end)) continue;
      output += input.slice(from, start) + MASKED;
      from = end;
    }
    return output + input.slice(from);
  }

  /** Where the text starts that more input could still turn into a secret. */
  function undecidedFrom(input: string): number {
    for (let at = Math.max(0, input.length - longest + 1); at < input.length; at++) {
      const tail = input.slice(at);
      const begins = (secret: string) => secret.length > tail.length && secret.startsWith(tail);
      if (shortStarts.has(tail) || candidates(input, at).some(begins))
        return ranges(input).find(([start, end]) => start < at && at < end)?.[0] ?? at;
    }
    return input.length;
  }

  function json(value: unknown, spares?: Spares, key = ''): unknown {
    if (!heads) return value;
    if (typeof value === 'string') {
      const mayHoldSecret = value.search(heads) >= 0 || value.includes('\x1b');
      return mayHoldSecret ? text(value, NAMING_KEY.test(key) ? isPlainWord : spares) : value;
    }
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) {
      const known = spares ? undefined : lasting.get(value);
      if (known?.heads === heads) return known.masked;
      const masked = value.map((entry) => json(entry, spares, key));
      if (known) Object.assign(known, { heads, masked });
      return masked;
    }
    const copy: Record<string, unknown> = { ...value };
    for (const name in copy) {
      const entry = copy[name];
      if (typeof entry === 'string' || typeof entry === 'object') copy[name] = json(entry, spares, name);
    }
    return copy;
  }

  function stream(): TextStream {
    let held = '';
    const release = (input: string, end: number) => {
      held = input.slice(end);
      return text(input.slice(0, end));
    };
    return {
      push: (chunk) => release(held + chunk, undecidedFrom(held + chunk)),
      flush: () => release(held, held.length),
    };
  }

  add(values);
  return {
    text: (input) => text(input),
    json: <T>(value: T) => json(value) as T,
    maskOnce: (list) => void lasting.set(list, {}),
    stream,
    learn: (content) => add(credentialsInFile(content)),
    count: () => byHead.values().reduce((sum, { size }) => sum + size, 0),
    forModel: {
      text: (input) => text(input, isOrdinary),
      json: <T>(value: T) => json(value, isOrdinary) as T,
      newPlainSecrets: () => newPlain.splice(0),
      markOrdinary: (word) => void ordinary.add(word),
    },
  };
}
