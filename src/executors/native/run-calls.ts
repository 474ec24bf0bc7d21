import { randomUUID } from 'node:crypto';
import { matchesGlob } from 'node:path';
import type { LanguageModelV4FunctionTool, LanguageModelV4ToolCall } from '@ai-sdk/provider';

import type { ToolCall } from '../../contract/event.ts';
import { ChimeraError, errorMessage } from '../../platform/errors.ts';

import type { Settings } from '../../platform/settings.ts';
import { sentence } from '../../platform/sentence.ts';
import { parseArguments } from './models/reply.ts';
import { findOrdinaryWords } from './unmasked-words.ts';
import type { Outcome, Reach, Tool } from './tools/tool.ts';
import type { Turn } from './turn.ts';

const REACHES: Reach[] = ['read_only', 'workspace', 'workspace_shell'];
const MAX_PARALLEL = 8;

export const reachOf = (settings: Settings): Reach => settings.posture?.reach ?? 'workspace_shell';

/** Why the turn's settings rule this tool out, if they do. */
function ruledOut(settings: Settings, { name, needs }: Tool): string | undefined {
  const reach = reachOf(settings);
  if (REACHES.indexOf(needs) > REACHES.indexOf(reach))
    return sentence`${name} is beyond this turn's reach, ${reach}.`;
  const namesIt = (glob: string) => matchesGlob(name, glob);
  if (settings.deny_tools?.some(namesIt)) return sentence`${name} is in deny_tools.`;
  if (settings.allow_tools && !settings.allow_tools.some(namesIt))
    return sentence`${name} is not in allow_tools.`;
  return undefined;
}

/** What the model is told of. It may call another all the same, which is why `runCall` checks again. */
export const offeredTools = ({ input }: Turn, tools: Tool[]): LanguageModelV4FunctionTool[] =>
  tools
    .filter((tool) => !ruledOut(input.settings, tool))
    .map(({ name, description, inputSchema }) => ({
      type: 'function',
      name,
      description,
      inputSchema,
      strict: false,
    }));

/**
 * Runs one step's calls in order, with neighbouring reads side by side. Any other call starts when
 * all before it have ended, so the taint of a fetch is on the ledger before the next call is judged.
 */
export async function runCalls(
  turn: Turn,
  tools: Tool[],
  calls: LanguageModelV4ToolCall[],
): Promise<Outcome[]> {
  const outcomes: Promise<Outcome>[] = [];
  let running = 0;
  for (const call of calls) {
    const tool = tools.find(({ name }) => name === call.toolName);
    if (!tool?.parallel || running++ === MAX_PARALLEL) {
      await Promise.all(outcomes);
      running = tool?.parallel ? 1 : MAX_PARALLEL;
    }
    outcomes.push(runCall(turn, tool, call));
  }
  return Promise.all(outcomes);
}

/** The one place where a tool runs. Never throws: each call gets a result, or the history would be invalid. */
async function runCall(turn: Turn, tool: Tool | undefined, call: LanguageModelV4ToolCall): Promise<Outcome> {
  const { host, input, signal } = turn;
  if (signal.aborted) return { text: 'Not run: the turn was cancelled.', ok: false };
  const args = parseArguments(call.input);
  const event: ToolCall = {
    // Some servers number the calls of each reply from zero.
    id: randomUUID(),
    name: call.toolName,
    title: call.toolName,
    kind: tool?.kind ?? 'other',
    paths: [],
    arguments: args ?? call.input,
    status: 'pending',
    ok: null,
    observation: null,
  };
  const report = (change: Partial<ToolCall>) => host.emit({ event: 'tool', data: { ...event, ...change } });

  async function attempt(): Promise<Outcome | string> {
    if (!tool) throw new Error(`There is no tool named ${call.toolName}.`);
    if (!args)
      throw new Error('The arguments are not a JSON object. If they were cut off, send less at a time.');
    const { run, ...request } = await tool.prepare(args, turn);
    event.title = request.title;
    const { answer, reason } = await host.authorize({ ...request, refusal: ruledOut(input.settings, tool) });
    if (answer !== 'allowed')
      throw new Error(`Refused. ${reason} Do not look for a way round; tell the user what you need.`);
    // An earlier call may have written a secret file.
    await findOrdinaryWords(turn);
    signal.throwIfAborted();
    event.paths = request.paths ?? [];
    report({ status: 'in_progress' });
    return run();
  }

  const result = await attempt().catch((error) => ({ text: failureText(error, signal), ok: false }));
  const outcome = typeof result === 'string' ? { text: result, ok: true } : result;
  const text = host.mask(outcome.text).toWellFormed();
  report({ status: outcome.ok ? 'completed' : 'failed', ok: outcome.ok, observation: text });
  return { ...outcome, text };
}

function failureText(error: unknown, signal: AbortSignal) {
  if (signal.aborted) return 'The turn was cancelled during this call.';
  return error instanceof ChimeraError ? `${error.message} ${error.fix}` : errorMessage(error);
}
