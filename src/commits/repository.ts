import { randomUUID } from 'node:crypto';
import { cp, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, posix, resolve } from 'node:path';
import { claimScratch } from '../checkouts/copies/scratch.ts';
import { tasksFolder } from '../checkouts/task-paths.ts';
import { systemCode, usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { nameFromBytes, nameToBytes } from '../snapshots/names.ts';
import { plannedObjects } from './planned-objects.ts';
import { findUserProgram, type RunOptions, runProgram } from './run-program.ts';
import { workspaceSettings } from './task-git-config.ts';

export interface Blob {
  mode: string;
  id: string;
}

/** By path from the top of the repository. null is no file. */
export type Blobs = Map<string, Blob | null>;

export const sameBlob = (a: Blob | null = null, b: Blob | null = null) =>
  a?.id === b?.id && a?.mode === b?.mode;

type GitOptions = Pick<RunOptions, 'input' | 'env'> & { index?: string };
type Place = Record<'program' | 'top' | 'prefix' | 'gitFolder' | 'scratch' | 'emptyTree', string> & {
  settings: Record<string, string>;
  planning: Record<string, string>;
  planned: ReturnType<typeof plannedObjects>;
};

export type Repository = Awaited<ReturnType<typeof openRepository>>;

/** The repository around `folder`, through the user's git. For a task's folder, `workspace` is the one that it copies. */
export async function openRepository(folder: string, workspace: string, signal?: AbortSignal) {
  const program = findUserProgram('git');
  // Git would go on to a repository around Chimera's state, or to one of dotfiles in the home folder.
  const env = { GIT_CEILING_DIRECTORIES: [tasksFolder(), homedir()].join(delimiter) };
  const where = ['--show-toplevel', '--show-prefix', '--absolute-git-dir', '--git-path', 'objects'];
  const found = await runProgram(program, ['rev-parse', ...where], { cwd: folder, env, signal });
  if (!found.ok)
    throw usageError(
      'no_repository',
      sentence`Git finds no repository at ${folder}: ${found.said()}`,
      'Run `git init` there, and commit your own files first.',
    );
  const [top = '', prefix = '', gitFolder = '', objects = ''] = String(found.stdout).split('\n');
  const emptyTree = String(
    (await runProgram(program, ['hash-object', '-t', 'tree', '--stdin'], { cwd: top })).stdout,
  ).trim();
  const scratch = claimScratch();
  const planned = plannedObjects(join(scratch.folder, 'objects'), emptyTree.length > 40 ? 'sha256' : 'sha1');
  const planning = {
    GIT_OBJECT_DIRECTORY: planned.folder,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: [
      `"${resolve(folder, objects).replace(/["\\]/g, '\\$&')}"`,
      ...(process.env.GIT_ALTERNATE_OBJECT_DIRECTORIES?.split(delimiter) ?? []),
    ].join(delimiter),
  };
  const settings =
    folder === workspace ? {} : await workspaceSettings(program, { workspace, folder }, signal);
  const place = {
    settings,
    program,
    top,
    prefix,
    gitFolder,
    planning,
    planned,
    scratch: scratch.folder,
    emptyTree,
  };
  return {
    ...commands(place, signal),
    /** For what must be finished, or taken back, also after Ctrl-C. */
    uncancellable: () => commands(place),
    [Symbol.asyncDispose]: () => scratch[Symbol.asyncDispose](),
  };
}

function commands(
  { program, top, prefix, gitFolder, settings, planning, planned, scratch, emptyTree }: Place,
  signal?: AbortSignal,
) {
  /** Acts on the repository itself. The caller judges a failure. */
  const attempt = (args: string[], { index, env, ...options }: GitOptions = {}) =>
    runProgram(program, args, {
      cwd: top,
      signal,
      ...options,
      env: { ...settings, ...env, ...(index && { GIT_INDEX_FILE: index }) },
    });

  async function run(args: string[], options?: GitOptions) {
    const result = await attempt(args, options);
    if (result.ok) return result.stdout;
    signal?.throwIfAborted();
    throw usageError(
      'git_failed',
      sentence`\`git ${args[0]}\` failed: ${result.said()}`,
      'Put that right, then try again.',
    );
  }

  /** Sees the planned objects too, and adds any new ones to them. */
  const plan = (args: string[], options?: GitOptions) => run(args, { ...options, env: planning });
  const fields = async (args: string[], options?: GitOptions) =>
    nameFromBytes(await plan(args, options))
      .split('\0')
      .slice(0, -1);
  const line = async (args: string[], options?: GitOptions) => String(await plan(args, options)).trim();
  /** null where git has no answer. */
  const lookUp = async (args: string[], options?: GitOptions) => {
    const { ok, stdout } = await attempt(args, options);
    if (!ok) signal?.throwIfAborted();
    return ok ? String(stdout).trim() : null;
  };
  const newIndex = () => join(scratch, `index-${randomUUID()}`);
  const indexBlobs = async (index: string) =>
    listedBlobs(await fields(['ls-files', '-s', '-z'], { index }), 1);

  return {
    top,
    gitFolder,
    emptyTree,
    attempt,
    run,
    plan,
    fields,
    line,
    lookUp,
    /** From a path in the workspace to one from the top of the repository, and back. */
    fromTop: (path: string) => prefix + path,
    inWorkspace: (path: string) => (prefix ? posix.relative(`/${prefix}`, `/${path}`) : path),
    /** null before the first commit. */
    head: () => lookUp(['rev-parse', '-q', '--verify', 'HEAD^{commit}']),
    branch: async () => (await lookUp(['symbolic-ref', '-q', 'HEAD']))?.replace(/^refs\/heads\//, '') ?? null,
    read: async ({ id }: Blob) => planned.read(id) ?? plan(['cat-file', 'blob', id]),
    idOf: planned.idOf,
    write: planned.write,
    /** Through the filters and line-end rules that hold for `path`. */
    writeFiltered: (input: Buffer, path: string) =>
      line(['hash-object', '-w', '--stdin', `--path=${path}`], { input }),

    async treeBlobs(tree: string | null): Promise<Blobs> {
      return listedBlobs(await fields(['ls-tree', '-r', '-z', '--full-tree', tree ?? emptyTree]), 2);
    },
    indexBlobs,
    async blobsOfIndex(bytes: Buffer) {
      const index = newIndex();
      await writeFile(index, bytes);
      return indexBlobs(index);
    },

    /** The files that differ between two trees. */
    async differences(from: string | null, to: string | null) {
      const raw = await fields(['diff-tree', '-r', '-z', '--no-renames', from ?? emptyTree, to ?? emptyTree]);
      const blob = (mode = '', id = '') => (Number(mode) === 0 ? null : { mode, id });
      return Array.from({ length: raw.length / 2 }, (_, at) => {
        const [oldMode, mode, oldId, id] = raw[2 * at]!.slice(1).split(' ');
        return { path: raw[2 * at + 1]!, before: blob(oldMode, oldId), after: blob(mode, id) };
      });
    },

    /** With its time, by which git knows which of its entries to trust. */
    async copyIndex() {
      const copy = newIndex();
      await cp(join(gitFolder, 'index'), copy, { preserveTimestamps: true }).catch((error) => {
        if (systemCode(error) !== 'ENOENT') throw error;
      });
      return copy;
    },
    async setInIndex(index: string, blobs: Blobs) {
      const none = { mode: '0', id: emptyTree.replace(/./g, '0') };
      // Removals come first, so that a file can take the place of a folder.
      const entries = [...blobs]
        .sort(([, a], [, b]) => Number(a !== null) - Number(b !== null))
        .map(([path, blob]) => `${(blob ?? none).mode} ${(blob ?? none).id}\t${path}\0`);
      const input = nameToBytes(entries.join(''));
      await plan(['update-index', '--no-split-index', '-z', '--index-info'], { index, input });
    },
    /** Moves planned objects into the repository. */
    async keep(blobs: Blobs) {
      const ids = new Set(blobs.values().flatMap((blob) => (blob ? [`${blob.id}\n`] : [])));
      const pack = await plan(['pack-objects', '-q', '--stdout', '--window=0'], { input: [...ids].join('') });
      await run(['unpack-objects', '-q'], { input: pack });
    },
    throwIfCancelled: () => signal?.throwIfAborted(),
  };
}

const listedBlobs = (entries: string[], idAt: number): Blobs =>
  new Map(
    entries.map((entry) => {
      const tab = entry.indexOf('\t');
      const facts = entry.slice(0, tab).split(' ');
      return [entry.slice(tab + 1), { mode: facts[0]!, id: facts[idAt]! }];
    }),
  );
