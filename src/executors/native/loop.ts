import { ChimeraError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { compact, contextBudget } from './compaction.ts';
import { offeredTools, runCalls } from './run-calls.ts';
import {
  dropImages,
  dropReasoning,
  estimateTokens,
  type Message,
  tokensOfText,
  toolResult,
  userMessage,
} from './history.ts';
import { ask } from './models/ask.ts';
import type { Model } from './models/choice.ts';
import type { Reply } from './models/reply.ts';
import { watchRepetition } from './repetition.ts';
import type { Tool } from './tools/tool.ts';
import { notify, type Turn } from './turn.ts';

const COMPACT_AT = 0.9;

/** A model at work on a task. `messages` grows in place. */
export interface Agent {
  model: Model;
  system: string;
  tools: Tool[];
  /** Kept word for word through compaction. */
  task: string;
  messages: Message[];
  onText?(text: string): void;
  /** Called each time that `messages` has changed. */
  onProgress?(): void;
}

/** Asks the model and runs its tool calls, until a reply has none. Gives that reply. */
export async function runLoop(turn: Turn, agent: Agent): Promise<Reply> {
  const { model, system, messages, onText } = agent;
  const tools = offeredTools(turn, agent.tools);
  const budget = contextBudget(model, turn.input.settings.context_budget);
  const checkRepetition = watchRepetition();
  const next = (mended: string[] = []): Promise<Reply> =>
    ask(turn, model, { system, messages, tools, onText }).catch(async (error) => {
      // Each kind of refusal is mended once, and one mending can bring on another.
      const fresh = error instanceof ChimeraError && !mended.includes(error.code);
      if (fresh && (await mend(turn, agent, error))) return next([...mended, error.code]);
      throw error;
    });
  // What the context holds beyond the estimate of its messages. The provider's own count may raise it.
  const fixed = tokensOfText(system + JSON.stringify(tools));
  let overhead = fixed;

  for (;;) {
    if (estimateTokens(messages) + overhead > budget * COMPACT_AT) await compact(turn, agent);
    const reply = await next();
    const counted = reply.usage.inputTokens.total;
    if (counted) overhead = Math.max(fixed, counted - estimateTokens(messages));

    if (reply.text.trim() || reply.calls.length > 0)
      messages.push({ role: 'assistant', content: reply.content });
    agent.onProgress?.();
    if (reply.calls.length === 0 || reply.finish === 'content-filter') return reply;

    const outcomes = await runCalls(turn, agent.tools, reply.calls);
    const warning = checkRepetition(
      reply.calls,
      outcomes.map(({ text }) => text),
    );
    messages.push({
      role: 'tool',
      content: outcomes.map(({ text, ok }, index) => toolResult(reply.calls[index]!, text + warning, ok)),
    });
    // Not every provider takes an image inside a tool result.
    const images = outcomes.flatMap(({ image }) => image ?? []);
    if (images.length > 0) messages.push(userMessage('The images that you read:', images));
    agent.onProgress?.();
  }
}

/** A history that the provider refuses would fail each later turn too. Says whether it was changed for another try. */
async function mend(turn: Turn, agent: Agent, error: ChimeraError): Promise<boolean> {
  if (error.code === 'context_overflow') return compact(turn, agent, true);
  if (error.code === 'reasoning_refused') return dropReasoning(agent.messages);
  if (!/image|vision|multi-?modal/i.test(error.message) || !dropImages(agent.messages)) return false;
  notify(turn, 'images_dropped', sentence`Going on without the images. ${error.message}`);
  return true;
}
