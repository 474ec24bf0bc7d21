import type { TurnSetup } from '../contract/options.ts';
import { oneLine } from '../platform/terminal-text.ts';
import { shortId, subjectOf } from '../turns/report/receipt.ts';
import { canAsk } from './follow.ts';
import { err } from './output.ts';
import type { Context } from './with-app.ts';

const NAME_WORDS = 4;

/**
 * Where a new conversation would have to wait for a turn, asks the person at the terminal whether to run it as a task
 * instead. Gives the task's name, or what `setup` says.
 */
export async function offerTask(
  { app, workspace }: Context,
  setup: TurnSetup,
  message: string,
  signal: AbortSignal,
) {
  if (!canAsk() || setup.session_id || setup.task !== undefined || setup.wait !== undefined)
    return setup.task;
  // Checks give way to a new message.
  const busy = (await app.status(workspace)).find(({ task, phase }) => task === null && phase !== 'checking');
  if (!busy || (await app.plannedTask(setup))) return undefined;
  const taken = new Set((await (await app.tasks()).list()).map(({ name }) => name.toLowerCase()));
  const stem =
    message
      .toLowerCase()
      .match(/[a-z\d]{1,12}/g)
      ?.slice(0, NAME_WORDS)
      .join('-') ?? 'task';
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  err.line(oneLine(`Turn ${shortId(busy.turn_id)} is working in this workspace: ${subjectOf(busy, 60)}`));
  const { confirm } = await import('./ask.ts');
  return (await confirm(`Start now, in a copy, as task ${name}? No waits for that turn.`, signal))
    ? name
    : undefined;
}
