import type { ToolCall } from '../../contract/event.ts';
import { isSecretFile } from '../../platform/secret-files.ts';

/** A tool event repeats as its call proceeds, so what it holds is bounded. */
const MAX_CHARACTERS = 64 * 1024;
const SECRET_WITHHELD = '[The contents of a secret file are not shown.]';

/** Keeps the start and the end, and says how much lay between. It cuts between words, so that no secret is halved. */
export function clip(text: string, limit = MAX_CHARACTERS): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, limit / 2).replace(/(?<=\s)\S{1,4096}$/, '');
  const tail = text.slice(-limit / 2).replace(/^\S{1,4096}/, '');
  return `${head}\n[${text.length - head.length - tail.length} characters left out]\n${tail}`;
}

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
