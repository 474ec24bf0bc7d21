import { hash } from 'node:crypto';

type State = { messages?: unknown[] } | null | undefined;

const fingerprint = (messages: unknown[]) => ({
  length: messages.length,
  hash: hash('sha256', JSON.stringify(messages), 'base64'),
});

export function historyCheckpoint(state: unknown) {
  const messages = (state as State)?.messages;
  return messages ? fingerprint(messages) : null;
}

/** The history up to a checkpoint. null if that part has been rewritten since, as by a summary, which may tell of later turns. */
export function historyAt(checkpoint: unknown, current: unknown) {
  const wanted = checkpoint as ReturnType<typeof historyCheckpoint>;
  const messages = wanted && (current as State)?.messages?.slice(0, wanted.length);
  return messages && fingerprint(messages).hash === wanted.hash ? { ...(current as State), messages } : null;
}
