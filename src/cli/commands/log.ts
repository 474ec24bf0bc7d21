import { shownVerdict } from '../../client/shown-verdict.ts';
import type { Receipt } from '../../contract/receipt.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { changeCount, listedTone, shortId, undoStatus, whoRan } from '../../turns/report/receipt.ts';
import { joined } from '../../turns/report/section.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printLongJson } from '../output.ts';
import { TONES } from '../render/sections.ts';
import { type Column, localTime, tableRow } from '../render/table.ts';
import { withApp } from '../with-app.ts';
import { existingPath } from '../workspace-path.ts';

const PAGE = 20;

export const log = (flags: Flags & { limit?: number; path?: string }) =>
  withApp(flags, async ({ app, workspace, cwd }) => {
    const path = flags.path && existingPath(flags.path, { workspace, cwd });
    if (flags.json) {
      await printLongJson(await app.log(workspace, { limit: flags.limit, path }));
      return EXIT.done;
    }
    const limit = flags.limit ?? PAGE;
    const lines = (await app.log(workspace, { limit: limit + 1, path })).map(logLine).toArray();
    for (const line of lines.slice(0, limit)) out.line(line);
    if (lines.length === 0)
      err.line(oneLine(path ? `No turn has changed ${path}` : `No turns yet in ${workspace}`));
    if (lines.length > limit && !flags.limit)
      err.line(err.paint('dim', 'There are older turns: use --limit.'));
    return EXIT.done;
  });

function logLine(receipt: Receipt) {
  const { turn_id, started_at, changes, hazards, stopped_reason } = receipt;
  const verdict = receipt.rechecked ?? shownVerdict(receipt);
  const tone = listedTone(verdict.state, verdict.stale);
  const remarks = joined(
    verdict.stale && 'stale',
    hazards.length > 0 && 'hazards',
    receipt.verdict.tampering.length > 0 && 'tampering',
    stopped_reason !== 'end_turn' && stopped_reason,
    undoStatus(receipt),
  );
  const columns: Column[] = [
    [shortId(turn_id), 'cyan'],
    [localTime(started_at), 'dim'],
    [whoRan(receipt).padEnd(8)],
    [(receipt.running ? 'running' : verdict.state).padEnd(9), receipt.running ? 'cyan' : tone && TONES[tone]],
    [changeCount(changes).padStart(10)],
  ];
  if (remarks) columns.push([`[${remarks}]`, TONES.warn]);
  return tableRow(out, columns, receipt.message);
}
