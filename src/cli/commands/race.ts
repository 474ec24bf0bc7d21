import pLimit from 'p-limit';
import type { TurnEvent } from '../../contract/event.ts';
import type { Provider } from '../../contract/options.ts';
import type { ApplyRequest, Entrant, Race } from '../../contract/race.ts';
import { usageError } from '../../platform/errors.ts';
import { EXIT, exitCodeOf } from '../exit-code.ts';
import { type Flags, type TurnFlags, turnOptions } from '../flags.ts';
import { canAsk, putToUser } from '../follow.ts';
import { readMessage } from '../message.ts';
import { err, out, printJson } from '../output.ts';
import { printError } from '../render/error.ts';
import { printLaneEvent, printRace } from '../render/race.ts';
import { postureText, progressPrinter } from '../render/transcript.ts';
import { type Context, withApp } from '../with-app.ts';
import { mergeExitCode, showMerge } from './task.ts';

interface RaceFlags extends TurnFlags {
  agent?: Provider[];
  agentCommand?: string[];
  apply?: boolean;
}

export async function race(argument: string, flags: RaceFlags) {
  const agents: Entrant[] = [
    ...(flags.agent ?? []).map((provider) => ({ provider })),
    ...(flags.agentCommand ?? []).map((command) => ({
      provider: 'custom' as const,
      provider_command: command,
    })),
  ];
  if (agents.length < 2 || agents.length > 16) {
    const fix =
      'Give --agent or --agent-command once for each: chimera race MESSAGE --agent claude --agent codex';
    throw usageError('bad_usage', `A race has 2 to 16 attempts, not ${agents.length}.`, fix);
  }
  const options = turnOptions(flags);
  const message = await readMessage(argument);
  return withApp(flags, async (context) => {
    const { app, workspace, cwd, signal } = context;
    const request = { ...options, message, workspace, agents, apply: flags.apply, interactive: canAsk() };
    const started = await (await app.races()).start(request, { cwd, signal, onProgress: progressPrinter() });
    const result = await followRace(context, started, flags);
    if (flags.json) printJson(result);
    else printRace(out, result);
    if (result.apply_error) printError(err, result.apply_error);
    return raceExitCode(result, signal);
  });
}

async function followRace({ app, signal }: Context, started: Race, { json }: Flags): Promise<Race> {
  const output = json ? err : out;
  const watched = !json || err.stream.isTTY;
  const width = Math.max(...started.lanes.map(({ label }) => label.length));
  const postures = new Set<string>();
  // Attempts take the terminal in turn, so that one typed "yes" answers one question.
  const inTurn = pLimit(1);

  async function show(turnId: string, label: string, event: TurnEvent) {
    if (watched && event.event === 'session' && !postures.has(event.data.posture)) {
      postures.add(event.data.posture);
      output.line(postureText(output, `${label}: ${event.data.posture}`));
    }
    if (watched) printLaneEvent(output, label.padEnd(width), event);
    if (event.event !== 'permission' || event.data.answer !== 'pending' || signal.aborted) return;
    await putToUser(
      app,
      turnId,
      { ...event, data: { ...event.data, title: `${label}: ${event.data.title}` } },
      signal,
    );
  }

  async function followAttempt(turnId: string, label: string) {
    for await (const events of app.events(turnId)) {
      // A request that was withdrawn meanwhile can no longer be answered.
      for (const event of events) await inTurn(show, turnId, label, event).catch(() => {});
    }
  }

  const followed = new Map<string, Promise<void>>();
  let race = started;
  for await (race of (await app.races()).follow(started.race_id)) {
    for (const { turn_id, label } of race.lanes)
      if (turn_id && !followed.has(turn_id)) followed.set(turn_id, followAttempt(turn_id, label));
  }
  await Promise.all(followed.values());
  return race;
}

function raceExitCode({ status, applied, apply_error, attempts }: Race, signal: AbortSignal) {
  if (status === 'cancelled') return EXIT.cancelled;
  if (applied) return mergeExitCode(applied, signal);
  if (apply_error) return apply_error.code === 'workspace_busy' ? EXIT.busy : EXIT.undoIncomplete;
  return attempts[0] && status === 'done' ? exitCodeOf(attempts[0]) : EXIT.executorFailed;
}

export function apply(
  attempt: string | undefined,
  flags: Flags & { onConflict?: ApplyRequest['on_conflict'] },
) {
  return withApp(flags, async (context) => {
    const { app, workspace, signal } = context;
    const races = await app.races();
    const request = { turn_id: attempt, on_conflict: flags.onConflict };
    const turn = await races.apply(races.find(attempt, workspace), request, {
      signal,
      onProgress: progressPrinter(),
    });
    return showMerge(context, turn, flags);
  });
}
