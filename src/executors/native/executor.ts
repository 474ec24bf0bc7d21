import { chooseBackend } from '../../sandbox/confinement/backends/probe.ts';
import { toChimeraError } from '../../platform/errors.ts';
import type { Settings } from '../../platform/settings.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Executor, ExecutorResult } from '../executor.ts';
import { contextBudget } from './compaction.ts';
import { NATIVE_GUARANTEES } from './guarantees.ts';
import {
  dropBlockedMessage,
  lengthOfTokens,
  type Message,
  restoreState,
  savedState,
  userMessage,
  withLastTurnClosed,
} from './history.ts';
import { type Agent, runLoop } from './loop.ts';
import { standingPreferences } from './memory/recall.ts';
import { chooseCast } from './models/choice.ts';
import { LimitReached, Meter } from './models/meter.ts';
import { openingMessage } from './opening.ts';
import { findOrdinaryWords } from './unmasked-words.ts';
import { EDIT, systemPrompt } from './prompts.ts';
import { makePlan, review } from './roles/plan-and-review.ts';
import { READING_TOOLS } from './roles/investigate.ts';
import { askUser } from './tools/ask-user.ts';
import { consultPanel } from './tools/consult-panel.ts';
import { editFile } from './tools/edit-file.ts';
import { explore } from './tools/explore.ts';
import { fetchUrl } from './tools/fetch-url.ts';
import { recall } from './tools/recall.ts';
import { remember } from './tools/remember.ts';
import { runShell } from './tools/run-shell.ts';
import type { Tool } from './tools/tool.ts';
import { updatePlan } from './tools/update-plan.ts';
import { writeFile } from './tools/write-file.ts';
import { notify, type Turn } from './turn.ts';

const MAX_PAGE_LENGTH = 50_000;

/** The executor of one turn, whose limits and usage span the `--fix` rounds. Throws a usage error for a missing key or a bad model. */
export function nativeExecutor(settings: Settings): Executor {
  const cast = chooseCast(settings);
  const meter = new Meter(settings);
  const pageLength = Math.min(
    MAX_PAGE_LENGTH,
    lengthOfTokens(contextBudget(cast.edit, settings.context_budget) / 4),
  );
  let rounds = 0;
  return {
    external: null,
    guarantees: NATIVE_GUARANTEES,
    async run(input, host, signal) {
      const saved = restoreState(input.state, cast.edit.id);
      const sandboxed = (await chooseBackend(input.policy.sandbox, input.workspace)) !== null;
      const seen = saved?.seen ?? new Map();
      const turn: Turn = {
        input,
        host,
        signal,
        cast,
        meter,
        sandboxed,
        pageLength,
        seen,
        instructed: new Set(),
      };
      const ending = await work(turn, saved?.messages ?? null, rounds++ === 0).catch((error) =>
        failed(turn, error),
      );
      return { ...ending, usage: { ...meter.usage(), model: cast.edit.id } };
    },
  };
}

/** Plan, edit, review. A `--fix` round only edits: the failed checks are its plan and its review. */
async function work(turn: Turn, history: Message[] | null, advised: boolean): Promise<ExecutorResult> {
  const { input, host, cast } = turn;
  await using cleanup = new AsyncDisposableStack();
  await findOrdinaryWords(turn);
  const preferences = standingPreferences(turn);
  const messages = [...withLastTurnClosed(history ?? []), await openingMessage(turn, history, cleanup)];
  const save = () => host.saveState(savedState(cast.edit.id, messages, turn.seen));
  save();
  host.tookMessage();
  const agent: Agent = {
    model: cast.edit,
    system: await systemPrompt(turn, EDIT, preferences),
    tools: await allTools(turn, messages, cleanup),
    task: host.mask(input.message),
    messages,
    onText: (text) => host.emit({ event: 'token', data: { text } }),
    onProgress: save,
  };

  const plan = advised && (await makePlan(turn, messages));
  if (plan)
    messages.push(
      userMessage(`A plan from your advisers. Follow it where the code bears it out:\n\n${plan}`),
    );
  let reply = await runLoop(turn, agent);

  const objections = advised && reply.finish === 'stop' && (await review(turn, agent.task));
  if (objections) {
    messages.push(
      userMessage(
        `A reviewer sent your change back. Fix what is right in this, and say why not for the rest:\n\n${objections}`,
      ),
    );
    reply = await runLoop(turn, agent);
  }

  if (reply.finish === 'content-filter') {
    notify(
      turn,
      'blocked_reply',
      "The provider's safety filter blocked the answer. Try other words, or another model.",
    );
    dropBlockedMessage(messages);
    save();
    return { stopped: 'refusal' };
  }
  if (reply.finish === 'length') return { stopped: 'max_tokens' };
  if (!reply.text.trim()) notify(turn, 'empty_reply', 'The model ended its turn without an answer.');
  return { stopped: 'end_turn' };
}

async function allTools(turn: Turn, messages: Message[], cleanup: AsyncDisposableStack): Promise<Tool[]> {
  const tools = [
    ...READING_TOOLS,
    writeFile,
    editFile,
    runShell,
    fetchUrl(),
    updatePlan,
    askUser,
    explore,
    remember,
    recall,
  ];
  if (turn.cast.panel.length > 0) tools.push(consultPanel(messages));
  if (Object.keys(turn.input.settings.mcp_servers).length === 0) return tools;
  const { startMcpServers } = await import('./mcp/servers.ts');
  return [...tools, ...(await startMcpServers(turn, cleanup))];
}

function failed(turn: Turn, error: unknown): ExecutorResult {
  if (turn.signal.aborted) return { stopped: 'cancelled' };
  if (!(error instanceof LimitReached)) return { stopped: 'error', error: toChimeraError(error).info };
  notify(turn, error.stopped, sentence`${error.message} Continue the conversation to go on.`);
  return { stopped: error.stopped };
}
