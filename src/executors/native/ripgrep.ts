import { spawn } from 'node:child_process';
import { homedir } from 'node:os';
import { text } from 'node:stream/consumers';
import { rgPath } from '@vscode/ripgrep';

const TIME_LIMIT_MS = 60_000;

/**
 * Yields ripgrep's output in batches of records, and ends the process when the caller stops reading.
 * It follows no link and runs nothing, but it sees hidden files: callers check each path that they use.
 */
export async function* ripgrep(
  args: string[],
  cwd: string,
  separator: '\n' | '\0',
  signal: AbortSignal,
  input = '',
) {
  const common = [
    '--no-config',
    '--hidden',
    '--no-require-git',
    '--no-messages',
    '--null',
    '--path-separator=/',
  ];
  const child = spawn(rgPath, [...common, ...args], {
    cwd,
    // Enough to find the user's own ignore file.
    env: { HOME: homedir(), XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME },
    signal,
    timeout: TIME_LIMIT_MS,
    // Given a pipe and no path, it would search the pipe.
    stdio: [input ? 'pipe' : 'ignore', 'pipe', 'pipe'],
  });
  child.stdin?.on('error', () => {}).end(input);
  const ended = new Promise((resolve) => child.on('error', resolve).on('close', resolve));
  const complaint = text(child.stderr!);
  try {
    let rest = '';
    for await (const chunk of child.stdout!.setEncoding('utf8')) {
      const records = (rest + chunk).split(separator);
      rest = records.pop()!;
      yield records;
    }
    const end = await ended;
    if (end instanceof Error) throw end;
    if (end === null)
      throw new Error(`The search took over ${TIME_LIMIT_MS / 1000} s. Give a narrower path.`);
    // Unreadable files also give status 2, without a message. So does a folder that is all ignored, with one.
    const message = (await complaint).trim();
    if (end === 2 && message && !message.includes('No files were searched')) throw new Error(message);
    if (Number(end) > 2) throw new Error(`ripgrep could not run (exit code ${end}). ${message}`.trim());
  } finally {
    child.kill();
  }
}

export const NOT_GIT = '--glob=!.git';
