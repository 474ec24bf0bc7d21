import { createInterface } from 'node:readline/promises';
import { setImmediate, setTimeout as pause } from 'node:timers/promises';
import { exactText, requestHeading } from '../client/exact-text.ts';
import type { Permission } from '../contract/permission.ts';
import { oneLine, wholeText } from '../platform/terminal-text.ts';
import { err, Output } from './output.ts';
import { paintPatch } from './render/patch.ts';

const TYPED_AHEAD_MS = 50;

/** Yes only for a typed yes. Ctrl-C, the end of input and `signal` all mean no. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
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
  try {
    for (;;) {
      const prompt = `${err.paint('bold', question)} [y/N] `;
      const answer = await lines.question(prompt, { signal: AbortSignal.any([signal, closed.signal]) });
      if (/^(y|yes|n|no|)$/i.test(answer.trim())) return /y/i.test(answer);
    }
  } catch {
    return false;
  } finally {
    lines.close();
  }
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
