import type { Session } from '../../contract/session.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { listedTone, shortId } from '../../turns/report/receipt.ts';
import { counted } from '../../turns/report/section.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printLongJson } from '../output.ts';
import { TONES } from '../render/sections.ts';
import { type Column, localTime, tableRow } from '../render/table.ts';
import { withApp } from '../with-app.ts';

const PAGE = 20;

export const sessions = (flags: Flags & { limit?: number; search?: string }) =>
  withApp(flags, async ({ app, workspace }) => {
    const { json, search, limit = json ? undefined : PAGE } = flags;
    const found = await app.sessions({ workspace, search, limit: limit && limit + 1 });
    const listed = found.slice(0, limit);
    if (json) {
      await printLongJson(listed);
      return EXIT.done;
    }
    for (const session of listed) out.line(sessionLine(session));
    if (found.length === 0)
      err.line(oneLine(search ? `No conversation has "${search}"` : `No conversations yet in ${workspace}`));
    if (found.length > listed.length && !flags.limit)
      err.line(err.paint('dim', 'There are older conversations: use --limit.'));
    return EXIT.done;
  });

function sessionLine(session: Session) {
  const { id, updated_at, provider, status, verdict, verdict_stale, turn_count, title, task } = session;
  const tone = status === 'idle' && verdict ? listedTone(verdict, verdict_stale) : undefined;
  const columns: Column[] = [
    [shortId(id), 'cyan'],
    [localTime(updated_at), 'dim'],
    [provider.padEnd(8)],
    [(status === 'idle' ? (verdict ?? '') : status).padEnd(9), tone && TONES[tone]],
    [counted(turn_count, 'turn').padStart(9)],
  ];
  if (status === 'idle' && verdict_stale) columns.push(['[stale]', TONES.warn]);
  if (task) columns.push([`[task ${task}]`, 'dim']);
  return tableRow(out, columns, title);
}
