import { relative } from 'node:path';
import type { RunningTurnInfo } from '../../contract/history.ts';
import { notFound, usageError } from '../../platform/errors.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import type { App } from '../../runtime/app.ts';
import { shortId } from '../../turns/report/receipt.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printJson, printLongJson } from '../output.ts';
import { printReceipt } from '../render/receipt.ts';
import { type Column, localTime, tableRow } from '../render/table.ts';
import { withApp } from '../with-app.ts';

export const status = (flags: Flags) =>
  withApp(flags, async ({ app, workspace }) => {
    const running = await app.status(workspace);
    if (flags.json) printJson(running);
    else if (running.length === 0) err.line(oneLine(`Nothing is running in ${workspace}`));
    else for (const turn of running) out.line(statusLine(turn, workspace));
    return EXIT.done;
  });

function statusLine(
  { turn_id, started_at, agent, phase, workspace, task, race_id, message }: RunningTurnInfo,
  here: string,
) {
  const columns: Column[] = [
    [shortId(turn_id), 'cyan'],
    [localTime(started_at), 'dim'],
    [agent.padEnd(8)],
    [phase.padEnd(8), phase === 'waiting' ? 'yellow' : undefined],
  ];
  if (race_id) columns.push(['[in a race]', 'dim']);
  else if (task) columns.push([`[task ${task}]`, 'dim']);
  else if (workspace !== here) columns.push([`[in ${oneLine(relative(here, workspace))}]`, 'dim']);
  return tableRow(out, columns, message);
}

export const cancel = (turn: string | undefined, flags: Flags) =>
  withApp(flags, async ({ app, workspace }) => {
    const turnId = turn === undefined ? await onlyRunningTurn(app, workspace) : app.findTurn(turn);
    const receipt = await app.cancelAndWait(turnId);
    if (flags.json) await printLongJson(receipt);
    else printReceipt(out, receipt);
    return EXIT.done;
  });

async function onlyRunningTurn(app: App, workspace: string) {
  const running = await app.status(workspace);
  const own = running.filter(({ task }) => task === null);
  // An earlier turn's checks may go on beside the one that is at work.
  const atWork = own.filter(({ phase }) => phase !== 'checking');
  const [turn, ...others] = [atWork, own].find(({ length }) => length > 0) ?? running;
  if (!turn)
    throw notFound(
      'nothing_running',
      `No turn is running in ${workspace}.`,
      '`chimera log` lists those that have ended.',
    );
  if (others.length === 0) return turn.turn_id;
  throw usageError(
    'ambiguous_turn',
    `${others.length + 1} turns are running in ${workspace}.`,
    'Name one from `chimera status`.',
  );
}
