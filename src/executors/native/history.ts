import type { LanguageModelV4Message, LanguageModelV4ToolResultPart } from '@ai-sdk/provider';
import { clipMiddle } from '../../platform/text/clip.ts';

export type Message = LanguageModelV4Message;

export interface Image {
  mediaType: string;
  base64: string;
}

const FORMAT = 1;
const CHARACTERS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1500;
const INTERRUPTED = 'The turn stopped before this call returned. It may or may not have taken effect.';
const CUT_SHORT =
  '[This turn ended before I answered. I take it up again only if the user asks me to go on.]';

/** What the native loop keeps of a conversation between turns. */
interface SavedState {
  format: typeof FORMAT;
  model: string;
  messages: Message[];
  seen: [path: string, hash: string][];
}

export const savedState = (model: string, messages: Message[], seen: Map<string, string>): SavedState => ({
  format: FORMAT,
  model,
  messages,
  seen: [...seen],
});

/** A history that `model` will accept, also after a crash in mid-step; null when there is none to read. */
export function restoreState(state: unknown, model: string) {
  const saved = state as SavedState | null | undefined;
  if (saved?.format !== FORMAT) return null;
  const messages = saved.model === model ? [...saved.messages] : forAnotherModel(saved.messages);
  const last = messages.at(-1);
  const unanswered =
    last?.role === 'assistant' ? last.content.filter((part) => part.type === 'tool-call') : [];
  if (unanswered.length > 0)
    messages.push({ role: 'tool', content: unanswered.map((call) => toolResult(call, INTERRUPTED, false)) });
  return { messages, seen: new Map(saved.seen) };
}

/** The history, ending with a reply. A request left open would be joined to the next one, and carried out with it. */
export const withLastTurnClosed = (messages: Message[]): Message[] =>
  messages.length === 0 || messages.at(-1)!.role === 'assistant'
    ? messages
    : [...messages, { role: 'assistant', content: [{ type: 'text', text: CUT_SHORT }] }];

/** A message that the provider blocked would block each later turn too. */
export function dropBlockedMessage(messages: Message[]) {
  const start = messages.findLastIndex(({ role }) => role !== 'user') + 1;
  if (start < messages.length)
    messages.splice(start, Infinity, userMessage("[A message that the provider's filter blocked.]"));
}

/** Providers differ on what an id may hold, and some servers use the same ids in each reply. */
function forAnotherModel(history: Message[]): Message[] {
  let step = 0;
  return withoutReasoning(history).map((message) => {
    if (message.role === 'assistant') step++;
    let call = 0;
    // Results come in the order of their calls. Mistral's templates want just nine letters or digits.
    const nextId = () => `c${String(step).padStart(5, '0')}${String(call++).padStart(3, '0')}`;
    const content = parts(message).map((part) =>
      'toolCallId' in part ? { ...part, toolCallId: nextId() } : part,
    );
    return { ...message, content } as Message;
  });
}

const withoutReasoning = (messages: Message[]) =>
  messages.flatMap(({ role, content }) => {
    const kept = parts({ role, content } as Message)
      .filter((part) => part.type !== 'reasoning')
      .map((part) => ({ ...part, providerOptions: undefined }));
    return kept.length > 0 ? [{ role, content: kept } as Message] : [];
  });

/**
 * Removes reasoning and signatures, in place, and says whether there were any. They hold only for their own
 * model and account, and Anthropic's only while the system prompt, the tools and all earlier messages stay the same.
 */
export function dropReasoning(messages: Message[]): boolean {
  const signed = messages.flatMap(parts).some((part) => part.type === 'reasoning' || part.providerOptions);
  if (signed) messages.splice(0, Infinity, ...withoutReasoning(messages));
  return signed;
}

export const userMessage = (text: string, images: Image[] = []): Message => ({
  role: 'user',
  content: [
    { type: 'text', text },
    ...images.map(
      ({ mediaType, base64 }) => ({ type: 'file', mediaType, data: { type: 'data', data: base64 } }) as const,
    ),
  ],
});

/** The chat templates of some local models refuse two user messages in a row. */
export function joinUserMessages(messages: Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last?.role === 'user' && message.role === 'user')
      joined[joined.length - 1] = { role: 'user', content: [...last.content, ...message.content] };
    else joined.push(message);
  }
  return joined;
}

/** Replaces each image with a note, in place, and says whether there was one. */
export function dropImages(messages: Message[]): boolean {
  const withImages = messages.filter((message) => parts(message).some(({ type }) => type === 'file'));
  for (const message of withImages)
    message.content = [
      {
        type: 'text',
        text: parts(message).map(partText).join('\n') + '\n[The provider refused the images.]',
      },
    ];
  return withImages.length > 0;
}

export const toolResult = (
  { toolCallId, toolName }: { toolCallId: string; toolName: string },
  value: string,
  ok: boolean,
): LanguageModelV4ToolResultPart => ({
  type: 'tool-result',
  toolCallId,
  toolName,
  output: { type: ok ? 'text' : 'error-text', value },
});

type Part = Exclude<Message['content'], string>[number];

function partText(part: Part): string {
  if (part.type === 'text') return part.text;
  if (part.type === 'file') return '[image]';
  if (part.type === 'tool-call') return `${part.toolName} ${JSON.stringify(part.input)}`;
  if (part.type === 'tool-result' && 'value' in part.output) return `${part.toolName}: ${part.output.value}`;
  return '';
}

const parts = ({ content }: Message): Part[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

export const lengthOfTokens = (tokens: number) => Math.floor(tokens * CHARACTERS_PER_TOKEN);
export const tokensOfText = (text: string) => Math.ceil(text.length / CHARACTERS_PER_TOKEN);

export const estimateTokens = (messages: Message[]) =>
  messages
    .flatMap(parts)
    .reduce((sum, part) => sum + (part.type === 'file' ? IMAGE_TOKENS : tokensOfText(partText(part))), 0);

/** The history as plain text, for a model that has no tools. Each message gets less room until all fit. */
export function transcript(messages: Message[], maxLength = Infinity): string {
  const texts = messages.map(
    (message) => `[${message.role}]\n${parts(message).map(partText).join('\n').trim()}`,
  );
  let share = maxLength;
  while (share > 200 && texts.reduce((sum, text) => sum + Math.min(text.length, share), 0) > maxLength)
    share *= 0.8;
  return clipMiddle(texts.map((text) => clipMiddle(text, share)).join('\n\n'), maxLength);
}
