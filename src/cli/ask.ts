import { createInterface } from 'node:readline/promises';
import { setImmediate, setTimeout as pause } from 'node:timers/promises';
import { exactText, requestHeading } from '../client/show-controls.ts';
import type { Permission } from '../contract/permission.ts';
import { oneLine, wholeText } from '../platform/terminal-text.ts';
import { err, Output } from './output.ts';
import { paintPatch } from './render/patch.ts';

const TYPED_AHEAD_MS = 50;

/** Lets `dialogue` read lines from the terminal. null after Ctrl-C, the end of input or `signal`. */
export async function readAnswers<T>(
  signal: AbortSignal,
  dialogue: (read: (prompt: string) => Promise<string>) => Promise<T>,
): Promise<T | null> {
  Output.clearStatus();
  // What was typed before the question showed is no answer to it.
  process.stdin.setRawMode(true).resume();
  await pause(TYPED_AHEAD_MS);
  // On a busy machine the timer can fire before input has been polled at all.
  await setImmediate();
  const lines = createInterface({ input: process.stdin, output: err.stream });
  const closed = new AbortController();
  lines.on('close', () => closed.abort());
  lines.on('SIGINT', () => {
    process.emit('SIGINT', 'SIGINT');
    lines.close();
  });
  const open = AbortSignal.any([signal, closed.signal]);
  return dialogue(async (prompt) => (await lines.question(prompt, { signal: open })).trim())
    .catch(() => null)
    .finally(() => lines.close());
}

/** Yes only for a typed yes. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  const yes = await readAnswers(signal, async (read) => {
    for (;;) {
      const answer = await read(`${err.paint('bold', question)} [y/N] `);
      if (/^(y|yes|n|no|)$/i.test(answer)) return /y/i.test(answer);
    }
  });
  return yes === true;
}

/** Shows all that is asked about: a command cut short could hide its worst part. */
export function askPermission(
  { title, kind, paths, detail, edits, folder, reason, armed_by }: Permission,
  signal: AbortSignal,
) {
  const quoted = (text: string) => text.trimEnd().replace(/^/gm, `${err.paint('yellow', '│')} `);
  err.line(
    err.paint(
      ['yellow', 'bold'],
      `? ${requestHeading({ title, detail }) ?? (kind === 'execute' ? 'Run this command' : 'Permission needed')}`,
    ),
  );
  const unnamed = paths.filter((path) => !title.includes(path));
  if (unnamed.length > 0) err.line(quoted(unnamed.map(oneLine).join('\n')));
  if (detail)
    err.line(
      quoted(edits ? paintPatch(err, detail) : (kind === 'leave_plan' ? wholeText : exactText)(detail)),
    );
  if (folder) err.line(quoted(err.paint('yellow', `It runs in ${oneLine(folder)}.`)));
  if (reason) err.line(quoted(err.paint('dim', oneLine(reason))));
  if (armed_by && !reason?.includes(armed_by))
    err.line(quoted(`It has read ${oneLine(armed_by)}, which is not trusted.`));
  return confirm('Allow?', signal);
}
