import { once } from 'node:events';
import { isatty } from 'node:tty';
import { agentOfProgram } from '../../sandbox/confinement/agents/known-agents.ts';
import { spawnChild } from '../../sandbox/spawn.ts';
import type { Executor, ExecutorResult } from '../executor.ts';
import { joinSentences, sentence } from '../../platform/sentence.ts';

/** A shell's, and Windows' STATUS_CONTROL_C_EXIT. */
const CTRL_C_CODES: (number | null)[] = [130, 0xc000013a];

/** `stderr` sends the program's standard output there too, to keep ours free for JSON. */
export type CommandOutput = 'inherit' | 'stderr';

/** Any program as a turn, on the user's own terminal. An agent's own program gets that agent's variables and state. */
export function commandExecutor(argv: string[], output: CommandOutput): Executor {
  const agent = agentOfProgram(argv[0] ?? '');
  return {
    external: null,
    guarantees: { kind: 'command', mediatesEverything: false, reportsToolCalls: false, agent },
    async run({ policy }, host, signal): Promise<ExecutorResult> {
      // A terminal stays the program's own. Anything else is read on the way, for signs of the sandbox.
      const stderr = isatty(2) ? 2 : 'pipe';
      const child = await spawnChild(argv, policy, {
        stdio: [0, output === 'inherit' ? 1 : 2, stderr],
        onLog: host.onLog,
      });
      host.recordChild(child.facts);
      const drained = child.stderr ? once(child.stderr, 'close') : null;
      child.stderr
        ?.on('data', (chunk: Buffer) => host.observe(chunk.toString()))
        .pipe(process.stderr, { end: false });

      const stop = () => void child.kill();
      signal.addEventListener('abort', stop);
      if (signal.aborted) stop();
      const exit = await child.exited;
      signal.removeEventListener('abort', stop);
      await drained;

      if (signal.aborted || exit.signal === 'SIGINT' || (CTRL_C_CODES.includes(exit.code) && isatty(0)))
        return { stopped: 'cancelled' };
      if (exit.code === 0) return { stopped: 'end_turn' };
      const how = exit.signal
        ? sentence`was ended by ${exit.signal}`
        : sentence`exited with code ${exit.code}`;
      const fix = joinSentences(
        'Read its output. `chimera undo` takes back what it changed.',
        child.facts.sandbox.active && 'If it needs to write outside the workspace, add --allow-write PATH.',
      );
      return {
        stopped: 'error',
        error: { code: 'command_failed', message: sentence`${argv[0]} ${how}.`, fix },
      };
    },
  };
}
