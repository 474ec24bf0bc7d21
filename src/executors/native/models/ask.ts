import { setTimeout as sleep } from 'node:timers/promises';
import type { LanguageModelV4FunctionTool, LanguageModelV4Message } from '@ai-sdk/provider';
import { joinUserMessages, userMessage } from '../history.ts';
import { notify, type Turn } from '../turn.ts';
import { sentence } from '../../../platform/sentence.ts';
import type { Model } from './choice.ts';
import { CACHE_POINT, connect, requestOptions } from './connect.ts';
import { describeFailure, retryDelayMs } from './failure.ts';
import { withReasoningDetails } from './reasoning-details.ts';
import { readReply, type Reply } from './reply.ts';

export interface Question {
  system: string;
  messages: LanguageModelV4Message[];
  tools?: LanguageModelV4FunctionTool[];
  /** Receives the reply as it streams. */
  onText?(text: string): void;
}

/** One model call: metered, streamed, and tried again where that can help. */
export function ask(turn: Turn, model: Model, { system, messages, tools, onText }: Question): Promise<Reply> {
  const { signal } = turn;
  const prompt: LanguageModelV4Message[] = [
    { role: 'system', content: system },
    ...joinUserMessages(messages).map(withReasoningDetails),
  ];
  // Writing to the cache costs extra, and only a loop comes back to read it.
  for (const index of tools ? [0, prompt.length - 1] : [])
    prompt[index] = { ...prompt[index]!, providerOptions: CACHE_POINT };
  const providerOptions = requestOptions(model, turn.input.sessionId);
  const nextAttempt = withoutRepeats(onText ?? (() => {}));

  return turn.meter.step(model, async () => {
    const client = await connect(model);
    for (let attempt = 1; ; attempt++) {
      signal.throwIfAborted();
      try {
        const { stream } = await client.doStream({ prompt, tools, providerOptions, abortSignal: signal });
        return await readReply(stream, nextAttempt());
      } catch (error) {
        signal.throwIfAborted();
        const failure = describeFailure(model, error);
        const delay = retryDelayMs(error, attempt);
        if (delay === null) throw failure;
        notify(
          turn,
          'model_retry',
          sentence`${failure.message} Trying again in ${(delay / 1000).toFixed(1)} s.`,
        );
        await sleep(delay, undefined, { signal });
      }
    }
  });
}

/** One question with no tools. */
export async function askText(turn: Turn, model: Model, system: string, question: string): Promise<string> {
  return (await ask(turn, model, { system, messages: [userMessage(question)] })).text.trim();
}

/** Shown text cannot be taken back, so a new attempt stays quiet while it repeats what a broken one said. */
function withoutRepeats(show: (text: string) => void) {
  let shown = '';
  return () => {
    let held: string | null = '';
    return (delta: string) => {
      if (held !== null) {
        held += delta;
        if (shown.startsWith(held)) return;
        delta = held.startsWith(shown) ? held.slice(shown.length) : `\n\n${held}`;
        [shown, held] = [held, null];
      } else shown += delta;
      show(delta);
    };
  };
}
