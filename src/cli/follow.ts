import { isatty } from 'node:tty';
import type { App, RunningTurn } from '../runtime/app.ts';
import type { TurnEvent } from '../contract/event.ts';
import type { Permission } from '../contract/permission.ts';
import type { Receipt } from '../contract/receipt.ts';
import { ChimeraError, toChimeraError } from '../platform/errors.ts';
import { err, out } from './output.ts';

/** Whether someone is at the terminal to answer a question. */
export const canAsk = () => isatty(0) && isatty(2);

/** Asks at the terminal, until the request is settled there, on another screen or by the agent. */
export async function putToUser(
  app: App,
  turnId: string,
  eventId: number,
  permission: Permission,
  signal: AbortSignal,
) {
  if (!canAsk()) return;
  const { askPermission } = await import('./ask.ts');
  const settled = new AbortController();
  const open = AbortSignal.any([signal, settled.signal]);
  async function watch() {
    for await (const events of app.events(turnId, { after: eventId, signal: open }))
      if (events.some(({ event, data }) => event === 'permission' && data.id === permission.id))
        settled.abort();
  }
  // The reader of the whole turn reports a log that cannot be read.
  watch().catch(() => {});
  const allow = await askPermission(permission, open).finally(() => settled.abort());
  try {
    app.answer(turnId, permission.id, allow);
  } catch (error) {
    // It was withdrawn, or answered on another screen.
    if (!(error instanceof ChimeraError)) throw error;
  }
}

/** Shows a turn's events, puts its permission requests to the user, and gives its receipt. */
export async function followTurn(
  app: App,
  { turnId, receipt }: RunningTurn,
  show: (event: TurnEvent) => void,
): Promise<Receipt> {
  const ended = new AbortController();
  const failed = new AbortController();
  receipt.catch(() => failed.abort()).finally(() => ended.abort());

  for await (const events of app.events(turnId, { signal: failed.signal })) {
    const settled = new Set(
      events.flatMap(({ event, data }) =>
        event === 'permission' && data.answer !== 'pending' ? data.id : [],
      ),
    );
    for (const event of events) {
      show(event);
      if (event.event === 'permission' && !settled.has(event.data.id) && !ended.signal.aborted)
        await putToUser(app, turnId, event.id, event.data, ended.signal);
    }
    await Promise.all([out.drain(), err.drain()]);
  }
  // The turn has begun, so this is no longer a failure in which nothing ran.
  return receipt.catch((cause: unknown) => {
    throw new ChimeraError('executor', toChimeraError(cause).info, { cause });
  });
}
