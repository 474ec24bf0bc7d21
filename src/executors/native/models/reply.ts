import type {
  LanguageModelV4FinishReason,
  LanguageModelV4ReasoningPart,
  LanguageModelV4StreamPart,
  LanguageModelV4TextPart,
  LanguageModelV4ToolCall,
  LanguageModelV4ToolCallPart,
  LanguageModelV4Usage,
} from '@ai-sdk/provider';
import { executorError } from '../../../platform/errors.ts';

type Prose = LanguageModelV4TextPart | LanguageModelV4ReasoningPart;

export interface Reply {
  /** As it goes into the history, with the signatures that a provider wants back. */
  content: (Prose | LanguageModelV4ToolCallPart)[];
  text: string;
  calls: LanguageModelV4ToolCall[];
  finish: LanguageModelV4FinishReason['unified'];
  usage: LanguageModelV4Usage;
}

// Several times the longest reply of any hosted model. A local one that repeats itself may never stop.
const MAX_REPLY_LENGTH = 2_000_000;

/** A call's arguments; undefined unless they are a JSON object. */
export function parseArguments(input: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(input.trim() || '{}');
    return value?.constructor === Object ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Collects one streamed reply. Throws unless the stream reaches a proper end, so half a reply is never acted on. */
export async function readReply(
  stream: ReadableStream<LanguageModelV4StreamPart>,
  onText: (delta: string) => void,
): Promise<Reply> {
  const content: Reply['content'] = [];
  const calls: Reply['calls'] = [];
  const open = new Map<string, Prose>();
  let length = 0;
  let end: Extract<LanguageModelV4StreamPart, { type: 'finish' }> | undefined;

  for await (const part of stream) {
    if ('delta' in part && (length += part.delta.length) > MAX_REPLY_LENGTH)
      throw executorError(
        'endless_reply',
        'The reply of the model ran to more than 2,000,000 characters.',
        'Try another model.',
      );
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = part.type.startsWith('text') ? 'text' : 'reasoning';
        let block = open.get(type + part.id);
        if (!block || part.type.endsWith('start')) {
          block = { type, text: '' } as Prose;
          open.set(type + part.id, block);
          content.push(block);
        }
        if ('delta' in part) block.text += part.delta;
        if (part.providerMetadata) block.providerOptions = part.providerMetadata;
        if (part.type === 'text-delta') onText(part.delta);
        break;
      }
      case 'tool-call': {
        const { toolCallId, input, providerMetadata: providerOptions } = part;
        // A model can make up a name that its provider refuses when it comes back in the history.
        const toolName = part.toolName.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
        calls.push({ ...part, toolName });
        content.push({
          type: 'tool-call',
          toolCallId,
          toolName,
          input: parseArguments(input) ?? {},
          providerOptions,
        });
        break;
      }
      case 'finish':
        end = part;
        break;
      case 'error':
        throw part.error;
    }
  }

  const { unified: finish = 'error', raw } = end?.finishReason ?? {};
  if (!end || finish === 'error' || finish === 'interrupted' || (finish === 'other' && raw === undefined))
    throw new Error(raw ? `the reply ended with ${raw}` : 'the stream ended before the reply did');
  const reasoning_details = end.providerMetadata?.openrouter?.reasoning_details;
  if (reasoning_details)
    content.unshift({ type: 'reasoning', text: '', providerOptions: { openrouter: { reasoning_details } } });
  return {
    // Providers refuse a blank text block when it comes back to them.
    content: content.filter((block) => block.type !== 'text' || block.text.trim()),
    text: content.map((block) => (block.type === 'text' ? block.text : '')).join(''),
    calls,
    finish,
    usage: end.usage,
  };
}
