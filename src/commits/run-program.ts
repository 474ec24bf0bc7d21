import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { NEVER_FORWARDED } from '../platform/environment.ts';
import { usageError } from '../platform/errors.ts';
import { findIn } from '../platform/find-program.ts';
import { endOnceDrained } from '../platform/processes/output.ts';
import { sentence } from '../platform/sentence.ts';

/** These would send git to another repository than the folder's, as they do inside a hook. */
const REPOSITORY_VARIABLES = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR'];
const SHOWN_CHARACTERS = 4000;
const PROGRAMS_AT_ONCE = 8;

export interface RunOptions {
  cwd: string;
  input?: string | Buffer;
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export function findUserProgram(name: 'git' | 'gh') {
  const found = findIn(process.env.PATH?.split(delimiter) ?? [], name);
  if (found) return found;
  throw usageError(
    `no_${name}`,
    sentence`There is no program "${name}" on PATH.`,
    name === 'gh'
      ? 'Install the GitHub CLI (https://cli.github.com), then run `gh auth login`.'
      : 'Install git.',
  );
}

/** Runs a program as the user would: with their environment and no sandbox. No shell reads its arguments. */
export async function runProgram(program: string, args: string[], { cwd, input, env, signal }: RunOptions) {
  signal?.throwIfAborted();
  const own = { ...process.env };
  for (const name of [NEVER_FORWARDED, ...REPOSITORY_VARIABLES]) delete own[name];
  const child = spawn(program, args, { cwd, env: { ...own, PWD: cwd, ...env }, windowsHide: true });
  child.stdin.on('error', () => {}).end(input);
  const stop = () => child.kill();
  signal?.addEventListener('abort', stop);
  const exited = once(child, 'exit').finally(() => {
    signal?.removeEventListener('abort', stop);
    // A hook may leave a process behind that holds the pipes.
    for (const output of [child.stdout, child.stderr]) endOnceDrained(output);
  });
  const [[code], stdout, stderr] = await Promise.all([exited, buffer(child.stdout), buffer(child.stderr)]);
  return {
    ok: code === 0,
    stdout,
    /** The end of what it printed, for an error. */
    said: () => `${stdout}${stderr}`.trim().slice(-SHOWN_CHARACTERS),
  };
}

/** `map` for work that runs a program: a few items at a time, in order. */
export async function mapFew<Item, Result>(items: Iterable<Item>, work: (item: Item) => Promise<Result>) {
  // In a box, since null would end the stream.
  const boxed: [Result][] = await Readable.from(items)
    .map(async (item) => [await work(item)], { concurrency: PROGRAMS_AT_ONCE })
    .toArray();
  return boxed.map(([result]) => result);
}
