// One attempt of a race: an ordinary turn, in a process that sees a copy in place of the workspace.
import { once } from 'node:events';
import { toChimeraError } from '../platform/errors.ts';
import { planTurn } from '../turns/plan.ts';
import type { AttemptNews, AttemptOrder } from '../tasks/race/attempt-process.ts';
import { Runtime } from './runtime.ts';

const cancel = new AbortController();
// The channel closes when the race's host dies.
for (const event of ['disconnect', 'SIGTERM', 'SIGINT', 'SIGHUP']) process.on(event, () => cancel.abort());
process.on('message', (message) => message === 'cancel' && cancel.abort());
const tell = (news: AttemptNews) => new Promise((resolve) => process.send!(news, resolve));

const [order] = (await once(process, 'message', { signal: cancel.signal })) as [AttemptOrder];
const { message, attachments, ...setup } = order.request;
const runtime = new Runtime();
try {
  const context = { ...order.context, signal: cancel.signal };
  const plan = await planTurn(runtime.store, order.workspace, setup, context);
  const turn = await runtime.startTurn(plan, { message, attachments }, context);
  await tell({ turnId: turn.turnId });
  await turn.receipt;
} catch (error) {
  await tell({ error: toChimeraError(error).info });
}
await runtime.close();
process.exit();
