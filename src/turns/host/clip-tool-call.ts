import type { ToolCall } from '../../contract/event.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import { clipBetweenWords } from '../../platform/text/clip.ts';

/** A tool event repeats as its call proceeds, so what it holds is bounded. */
const MAX_CHARACTERS = 64 * 1024;
const SECRET_WITHHELD = '[The contents of a secret file are not shown.]';

/** For an event's text, which is masked when it is stored. */
export const clip = (text: string, limit = MAX_CHARACTERS) => clipBetweenWords(text, limit);

/** The call as it is stored and shown. */
export function boundedCall(call: ToolCall): ToolCall {
  const title = clip(call.title);
  if (call.paths.some(isSecretFile)) {
    const observation = call.observation === null ? null : SECRET_WITHHELD;
    return { ...call, title, arguments: { paths: call.paths }, observation };
  }
  const clipStrings = (_: string, value: unknown) => (typeof value === 'string' ? clip(value) : value);
  return {
    ...call,
    title,
    arguments: JSON.parse(JSON.stringify(call.arguments ?? null, clipStrings)),
    observation: call.observation === null ? null : clip(call.observation),
  };
}
