import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { exactLine } from '../../../client/show-controls.ts';
import { clipMiddle, Excerpt } from '../../../platform/text/clip.ts';
import { explainBlocked } from '../../../sandbox/blocked.ts';
import { spawnChild } from '../../../sandbox/spawn.ts';
import type { Turn } from '../turn.ts';
import { admit } from '../untrusted.ts';
import { childPolicy, needsPerson } from './child-policy.ts';
import { defineTool, type Outcome } from './tool.ts';

const KEPT_LENGTH = 500_000;

export const SHELL =
  process.platform === 'win32'
    ? ['powershell', '-NoProfile', '-NonInteractive', '-Command']
    : [existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh', '-c'];

/** Reads streams to their end as one text, keeping only its start and its end in memory. */
async function readOutput(streams: Readable[]): Promise<string> {
  const output = new Excerpt(KEPT_LENGTH, KEPT_LENGTH);
  async function read(stream: Readable) {
    for await (const chunk of stream.setEncoding('utf8')) output.add(chunk);
  }
  await Promise.allSettled(streams.map(read));
  const kept = output.ends.join('');
  return kept.length < output.length ? `${kept}[The whole output had ${output.length} characters.]` : kept;
}

async function runCommand(turn: Turn, command: string, seconds: number, network: boolean): Promise<Outcome> {
  const policy = childPolicy(turn, network);
  const env = { NO_COLOR: '1', TERM: 'dumb', PAGER: 'cat', GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0' };
  const child = await spawnChild([...SHELL, command], policy, {
    stdio: ['ignore', 'pipe', 'pipe'],
    env,
    onLog: turn.host.onLog,
  });
  turn.host.recordChild(child.facts);
  const reading = readOutput([child.stdout!, child.stderr!]);
  const stop = Promise.withResolvers<undefined>();
  const giveUp = () => stop.resolve(undefined);
  const timer = setTimeout(giveUp, turn.signal.aborted ? 0 : seconds * 1000);
  turn.signal.addEventListener('abort', giveUp);
  const exit = await Promise.race([child.exited, stop.promise]).finally(() => {
    clearTimeout(timer);
    turn.signal.removeEventListener('abort', giveUp);
    // Also after a normal exit: what it left in the background would write after the turn's last snapshot.
    return child.kill();
  });

  // Masked before it is cut, since a cut could fall in the middle of a secret.
  const output = clipMiddle(
    turn.host.mask(stripVTControlCharacters(await reading)).trimEnd(),
    turn.pageLength,
  );
  const ok = exit?.code === 0;
  const stopped = turn.signal.aborted ? 'Cancelled.' : `Stopped after ${seconds} s.`;
  const ending = exit ? `Exit ${exit.signal ?? `code ${exit.code}`}.` : stopped;
  const blocked = ok
    ? []
    : explainBlocked(output, childPolicy(turn, turn.input.settings.allow_network === true), 'executor', {
        isLogged: !!child.log,
      });
  const hints = blocked.map(({ reason, allow }) => `[${reason} The user can allow it with ${allow}]`);
  return { ok, text: [output, `[${ending}]`, ...hints].filter(Boolean).join('\n') };
}

export const runShell = defineTool({
  name: 'run_shell',
  description: `Runs a command with ${SHELL[0]} in the working folder, with no input. Each call is a new shell with its own temporary folder, and whatever it starts ends with it: start a server and use it in one command.`,
  kind: 'execute',
  needs: 'workspace_shell',
  input: z.object({
    command: z.string().min(1),
    timeout: z.number().positive().max(3600).default(120).describe('Seconds.'),
    offline: z
      .boolean()
      .default(false)
      .describe('Where commands may use the network: this one does not need to.'),
  }),
  prepare({ command, timeout, offline }, turn) {
    const network = !offline && turn.input.settings.allow_network === true;
    // With no sandbox the network cannot be taken away, and a URL is the only sign that it is used.
    const bringsOutsideContent = network || (!turn.sandboxed && /\bhttps?:\/\//i.test(command));
    const title = `Run ${clipMiddle(turn.host.mask(command), 200)}`;
    return {
      title,
      kind: 'execute',
      detail: command,
      needsPerson: needsPerson(turn),
      async run() {
        const { ok, text } = await runCommand(turn, command, timeout, network);
        if (!bringsOutsideContent) return { ok, text };
        return {
          ok,
          text: admit(
            turn.host,
            { kind: 'web', source: `the output of \`${exactLine(title.slice(4))}\`` },
            text,
          ),
        };
      },
    };
  },
});
