import type { Receipt } from '../../contract/receipt.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import {
  changeCount,
  shortId,
  subjectOf,
  undoStatus,
  VERDICT_TONES,
  whoRan,
} from '../../turns/report/receipt.ts';
import { joined } from '../../turns/report/section.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printLongJson, type Style } from '../output.ts';
import { TONES } from '../render/sections.ts';
import { withApp } from '../with-app.ts';

const PAGE = 20;
const SUBJECT = { least: 16, most: 80 };

export const log = (flags: Flags & { limit?: number }) =>
  withApp(flags, async ({ app, workspace }) => {
    if (flags.json) {
      await printLongJson(await app.log(workspace, { limit: flags.limit }));
      return EXIT.done;
    }
    const limit = flags.limit ?? PAGE;
    const lines = (await app.log(workspace, { limit: limit + 1 })).map(logLine).toArray();
    for (const line of lines.slice(0, limit)) out.line(line);
    if (lines.length === 0) err.line(oneLine(`No turns yet in ${workspace}`));
    if (lines.length > limit && !flags.limit)
      err.line(err.paint('dim', 'There are older turns: use --limit.'));
    return EXIT.done;
  });

function logLine(receipt: Receipt) {
  const { turn_id, started_at, verdict, changes, hazards, stopped_reason } = receipt;
  const tone = VERDICT_TONES[verdict.state];
  const started = new Date(started_at);
  const localTime = new Date(started.getTime() - started.getTimezoneOffset() * 60_000).toISOString();
  const remarks = joined(
    hazards.length > 0 && 'hazards',
    verdict.tampering.length > 0 && 'tampering',
    stopped_reason !== 'end_turn' && stopped_reason,
    undoStatus(receipt),
  );
  const columns: [text: string, style?: Style][] = [
    [shortId(turn_id), 'cyan'],
    [localTime.slice(0, 16).replace('T', ' '), 'dim'],
    [whoRan(receipt).padEnd(8)],
    [verdict.state.padEnd(9), tone && TONES[tone]],
    [changeCount(changes).padStart(10)],
  ];
  if (remarks) columns.push([`[${remarks}]`, TONES.warn]);
  const used = columns.reduce((sum, [text]) => sum + text.length + 2, 0);
  const room = Math.max(SUBJECT.least, Math.min(SUBJECT.most, out.columns - used - 1));
  columns.push([subjectOf(receipt, room - 1)]);
  return columns.map(([text, style]) => (style ? out.paint(style, text) : text)).join('  ');
}
