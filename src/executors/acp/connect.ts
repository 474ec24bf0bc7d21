import { client, type ClientConnection, RequestError, type Stream } from '@agentclientprotocol/sdk';
import { errorMessage } from '../../platform/errors.ts';
import type { AgentHandlers } from './agent-process.ts';

const INVALID_PARAMS = -32602;

/** For an error of ours the SDK would answer "Internal error", which tells the agent's model nothing. */
const explained = <T>(work: Promise<T>) =>
  work.catch((error: unknown) => {
    throw new RequestError(-32603, errorMessage(error));
  });

// The SDK prints each message that it skips, and has no option for that. An agent must not fill the terminal.
const printError = console.error;
console.error = (...args: unknown[]) => {
  const [what, detail] = args as [unknown, { code?: number } | undefined];
  const skipped =
    what === 'Got response to unknown request' ||
    (what === 'Error handling notification' && detail?.code === INVALID_PARAMS);
  if (!skipped) printError(...args);
};

export const connect = (stream: Stream, handlers: AgentHandlers): ClientConnection =>
  client({ name: 'chimera' })
    .onNotification('session/update', ({ params }) => handlers.update(params.update))
    .onRequest('session/request_permission', ({ params, signal }) =>
      explained(handlers.permission(params, signal)),
    )
    .onRequest('elicitation/create', ({ params, signal }) => explained(handlers.question(params, signal)))
    .onRequest('fs/read_text_file', ({ params }) => explained(handlers.read(params)))
    .onRequest('fs/write_text_file', ({ params }) => explained(handlers.write(params)))
    .connect(stream);
