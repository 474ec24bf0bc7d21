// What both of git's ref formats offer, so that comparing and restoring refs is written once.
import { sameEntry } from '../../snapshots/entry.ts';
import { composedFile, type Tree, type Version } from '../../snapshots/version.ts';

export type RefFormat = 'files' | 'reftable';

/** Reads files from a snapshot, or from a checkout as a plan will leave it. */
export interface FileSource {
  readonly tree: Tree;
  bytes(path: string): Promise<Buffer | null>;
  text(path: string): Promise<string>;
}

/** The changes to write, by ref name. undefined deletes. */
export interface RefEdits {
  refs: Map<string, string | undefined>;
  logs: Map<string, string | undefined>;
}

/** What each path must hold; null removes it. */
export type FileEdits = Map<string, Version>;

/** The refs and reflogs of one git folder. A linked worktree's folder has only its own, such as HEAD. */
export interface RefStore {
  readonly format: RefFormat;
  readonly folder: string;
  readonly tree: Tree;
  /** Each value is an object id, or `ref: NAME`. */
  readonly refs: ReadonlyMap<string, string>;
  /** By ref name, a string that changes when its reflog does. It differs between formats. */
  readonly logVersions: ReadonlyMap<string, string>;
  /** The object that an annotated tag points at, by the tag's id, where the store has it. */
  readonly peeled: ReadonlyMap<string, string>;
  /** What git refuses to read, such as `packed-refs`. */
  readonly damaged: string | null;
  /** False where damage hides which refs there are. Such a store can be replaced, but not edited. */
  readonly isReadable: boolean;
  /** Every file and folder that belongs to the store. */
  paths(): string[];
  /** Those of them that hold many refs at once. */
  packedPaths(): string[];
  /** In the text form of the files format: a line an entry, oldest first. */
  log(name: string): Promise<string | undefined>;
  /** `source` is the store that the new values come from. */
  write(edits: RefEdits, source: RefStore): Promise<FileEdits>;
}

/** HEAD, ORIG_HEAD, `refs/bisect/` and the like: each worktree has its own. */
export const isWorktreeRef = (name: string) => !/^refs\/(?!(bisect|worktree|rewritten)\/)/.test(name);

export async function sameLog(a: RefStore, b: RefStore, name: string) {
  return a.format === b.format
    ? a.logVersions.get(name) === b.logVersions.get(name)
    : (await a.log(name)) === (await b.log(name));
}

/** The names whose value or reflog differs. */
export async function changedRefs(a: RefStore, b: RefStore): Promise<string[]> {
  const changed: string[] = [];
  for (const name of new Set(
    [a, b].flatMap(({ refs, logVersions }) => [...refs.keys(), ...logVersions.keys()]),
  ))
    if (a.refs.get(name) !== b.refs.get(name) || !(await sameLog(a, b, name))) changed.push(name);
  return changed;
}

export const samePackedFiles = (a: RefStore, b: RefStore) =>
  [...a.packedPaths(), ...b.packedPaths()].every((path) => sameEntry(a.tree.entry(path), b.tree.entry(path)));

/** A file with these bytes, and the mode of the first of `models` that is a file. */
export async function fileLike(bytes: Buffer, ...models: Version[]): Promise<Version> {
  const model = models.find((entry) => entry?.type === 'file');
  const file = await composedFile(bytes, (model?.mode ?? 0o644) & 0o666);
  // A stored file need not carry its bytes through the journal.
  return model?.hash === file.hash ? model : file;
}
