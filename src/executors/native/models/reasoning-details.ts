// OpenRouter wants a reply's `reasoning_details` back on its message: they hold the signatures of the model behind it.
import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { JSONObject, LanguageModelV4Message } from '@ai-sdk/provider';

type Chunk = { choices?: { delta?: { reasoning_details?: JSONObject[] | null } }[] } | null;

const STREAMED_FIELDS: Record<string, string> = { 'reasoning.text': 'text', 'reasoning.summary': 'summary' };

/** A block streams in pieces, and its signature, which covers them all, comes with the last. */
function append(details: JSONObject[], piece: JSONObject) {
  const last = details.at(-1);
  const field = STREAMED_FIELDS[String(piece.type)];
  const continues =
    last && last.type === piece.type && last.index === piece.index && !(last.signature && piece.text);
  if (!field || !continues) return void details.push({ ...piece });
  const text = `${last[field] ?? ''}${piece[field] ?? ''}`;
  for (const [name, value] of Object.entries(piece)) last[name] = value || (last[name] ?? value);
  last[field] = text;
}

export const collectReasoningDetails: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const details: JSONObject[] = [];
    return {
      processChunk(chunk) {
        for (const piece of (chunk as Chunk)?.choices?.[0]?.delta?.reasoning_details ?? [])
          append(details, piece);
      },
      buildMetadata: () => (details.length > 0 ? { openrouter: { reasoning_details: details } } : undefined),
    };
  },
};

/** The history keeps them on a reasoning part, so that they are dropped whenever reasoning is. */
export function withReasoningDetails(message: LanguageModelV4Message): LanguageModelV4Message {
  if (message.role !== 'assistant') return message;
  const kept = message.content
    .map((part) => part.providerOptions?.openrouter)
    .find((each) => each?.reasoning_details);
  return kept ? { ...message, providerOptions: { openaiCompatible: kept } } : message;
}
