import { sentence } from '../../platform/sentence.ts';
import { clipMiddle } from '../../platform/text/clip.ts';
import {
  dropReasoning,
  estimateTokens,
  lengthOfTokens,
  type Message,
  transcript,
  userMessage,
} from './history.ts';
import { askText } from './models/ask.ts';
import type { Model } from './models/choice.ts';
import { contextWindow } from './models/prices.ts';
import { COMPACT } from './prompts.ts';
import { notify, type Turn } from './turn.ts';
import { retell } from './untrusted.ts';

// Larger windows exist, but every step pays for all of the context.
const MAX_DEFAULT_BUDGET = 200_000;
const ASSUMED_WINDOW = 128_000;
const KEPT_SHARE = 0.25;

export const contextBudget = (model: Model, chosen: number | undefined) =>
  chosen ?? Math.min(MAX_DEFAULT_BUDGET, Math.floor((contextWindow(model) ?? ASSUMED_WINDOW) * 0.75));

/** Where the recent messages start: at least the last step, and never between a call and its result. */
function startOfRecent(messages: Message[], tokens: number): number {
  let start = messages.length;
  for (let index = start - 1, size = 0; index >= 0; index--) {
    size += estimateTokens([messages[index]!]);
    if (size > tokens && start < messages.length) break;
    if (messages[index]!.role !== 'tool') start = index;
  }
  return start;
}

/**
 * Replaces the older messages with a summary, in place, and says whether it did. After an
 * `overflow` the budget has proved too large, so the history's own size is the measure and all of it goes.
 */
export async function compact(
  turn: Turn,
  { model, task, messages }: { model: Model; task: string; messages: Message[] },
  overflow = false,
): Promise<boolean> {
  const budget = contextBudget(model, turn.input.settings.context_budget);
  const room = overflow ? Math.min(budget, estimateTokens(messages) / 2) : budget;
  const older = messages.slice(0, overflow ? undefined : startOfRecent(messages, budget * KEPT_SHARE));
  if (older.length < 2 || (!overflow && estimateTokens(older) < budget * KEPT_SHARE)) return false;

  const summary = await askText(turn, model, COMPACT, transcript(older, lengthOfTokens(room * 0.8)));
  const share = lengthOfTokens(budget * KEPT_SHARE);
  const account = retell(turn.host, clipMiddle(summary || transcript(older, share), share));
  const text = `The conversation so far, summarised:\n\n${account}\n\nThe request now being worked on:\n\n${clipMiddle(task, 2 * share)}`;
  messages.splice(0, older.length, userMessage(text));
  // What Anthropic signed before is void once an earlier message has changed.
  if (model.provider === 'anthropic') dropReasoning(messages);
  turn.instructed.clear();
  notify(
    turn,
    'compacted',
    sentence`Summarised ${older.length} earlier messages to stay within the context budget.`,
  );
  return true;
}
