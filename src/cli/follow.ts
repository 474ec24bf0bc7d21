import { isatty } from 'node:tty';
import type { App, RunningTurn } from '../runtime/app.ts';
import type { TurnEvent } from '../contract/event.ts';
import type { Receipt } from '../contract/receipt.ts';
import { ChimeraError, toChimeraError } from '../platform/errors.ts';
import { err, out } from './output.ts';

/** Whether someone is at the terminal to answer a question. */
export const canAsk = () => isatty(0) && isatty(2);

/** A verdict that comes this soon is printed on the receipt, and not after it. */
const QUICK_CHECKS_MS = 700;

type Request = Extract<TurnEvent, { event: 'permission' | 'question' }>;

const isRequest = (event: TurnEvent): event is Request =>
  event.event === 'permission' || event.event === 'question';
const isPending = ({ event, data }: Request) =>
  (event === 'permission' ? data.answer : data.status) === 'pending';
const settles = (later: TurnEvent, request: Request) =>
  isRequest(later) && later.event === request.event && later.data.id === request.data.id && !isPending(later);

/** Asks at the terminal, until the request is settled there, on another screen or by the agent. */
export async function putToUser(app: App, turnId: string, request: Request, signal: AbortSignal) {
  if (!canAsk()) return;
  const settled = new AbortController();
  const open = AbortSignal.any([signal, settled.signal]);
  async function watch() {
    for await (const events of app.events(turnId, { after: request.id, signal: open }))
      if (events.some((event) => settles(event, request))) settled.abort();
  }
  // The reader of the whole turn reports a log that cannot be read.
  watch().catch(() => {});
  const { event, data } = request;
  try {
    if (event === 'permission')
      app.answer(turnId, data.id, await (await import('./ask.ts')).askPermission(data, open));
    else app.reply(turnId, data.id, await (await import('./ask-question.ts')).askQuestion(data, open));
  } catch (error) {
    // It was withdrawn, or answered on another screen.
    if (!(error instanceof ChimeraError)) throw error;
  } finally {
    settled.abort();
  }
}

/**
 * Shows a turn's events, puts its permission requests and questions to the user, and gives its receipt. With
 * `leavesPending`, it does not wait for checks that take more than a moment.
 */
export async function followTurn(
  app: App,
  { turnId, receipt, freed }: RunningTurn,
  show: (event: TurnEvent) => void,
  { leavesPending = false, asks = true } = {},
): Promise<Receipt> {
  const ended = new AbortController();
  const leave = new AbortController();
  let isPendingLong = false;
  receipt.catch(() => leave.abort()).finally(() => ended.abort());
  const leaveIfPending = () => (isPendingLong = !ended.signal.aborted) && leave.abort();
  if (leavesPending)
    freed.then(
      () => setTimeout(leaveIfPending, QUICK_CHECKS_MS).unref(),
      () => {},
    );

  for await (const events of app.events(turnId, { signal: leave.signal })) {
    for (const event of events) {
      show(event);
      const waits = isRequest(event) && isPending(event) && !events.some((later) => settles(later, event));
      if (asks && waits && !ended.signal.aborted) await putToUser(app, turnId, event, ended.signal);
    }
    await Promise.all([out.drain(), err.drain()]);
  }
  if (isPendingLong) return freed;
  // The turn has begun, so this is no longer a failure in which nothing ran.
  return receipt.catch((cause: unknown) => {
    throw new ChimeraError('executor', toChimeraError(cause).info, { cause });
  });
}
