import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { ErrorInfo } from '../../contract/error.ts';
import type { TurnRequest } from '../../contract/options.ts';
import type { SideCopy } from '../../checkouts/copies/copies.ts';
import { repointedVariables } from '../../checkouts/copies/repoint.ts';
import { ChimeraError } from '../../platform/errors.ts';
import { entryFile } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import type { TurnContext } from '../../turns/plan.ts';

export interface AttemptOrder {
  workspace: string;
  request: TurnRequest;
  context: Pick<TurnContext, 'cwd' | 'attempt'>;
}

export type AttemptNews = { turnId: string } | { error: ErrorInfo };

/** A cancelled turn still takes its last snapshot. */
const CANCEL_GRACE_MS = 60_000;
const KEPT_STDERR = 2000;

/**
 * Runs one attempt to its end. It needs a process of its own, because a mount namespace is a
 * process's: in there Chimera's own reads and writes land in the copy, just as the agent's do.
 */
export async function runAttempt(
  copy: SideCopy,
  order: AttemptOrder,
  { signal, onStart }: { signal: AbortSignal; onStart(turnId: string): void },
) {
  signal.throwIfAborted();
  const [program, ...args] = [...copy.prefix, process.execPath, entryFile('runtime/attempt.entry.ts')];
  // This is Chimera itself, so it keeps the environment; its own children go through `spawnChild`.
  const child = spawn(program!, args, {
    env: { ...process.env, ...repointedVariables(order.workspace, copy.folder) },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    detached: true,
    windowsHide: true,
  });
  let stderr = '';
  let error: ErrorInfo | undefined;
  child.stderr!.setEncoding('utf8').on('data', (text) => (stderr = (stderr + text).slice(-KEPT_STDERR)));
  child.on('message', (news: AttemptNews) => ('error' in news ? (error = news.error) : onStart(news.turnId)));
  // A failed send shows as the process's exit.
  child.send(order, () => {});

  let lastResort: NodeJS.Timeout | undefined;
  const cancel = () => {
    if (child.connected) child.send('cancel', () => {});
    lastResort = setTimeout(() => child.kill('SIGKILL'), CANCEL_GRACE_MS);
  };
  signal.addEventListener('abort', cancel);
  const [code, killedBy] = await once(child, 'exit').finally(() => {
    signal.removeEventListener('abort', cancel);
    clearTimeout(lastResort);
  });
  if (child.connected) await once(child, 'disconnect');
  if (error) throw new ChimeraError('executor', error);
  if (code === 0) return;
  throw new ChimeraError('internal', {
    code: 'attempt_died',
    message:
      sentence`The attempt's process ended with ${killedBy ?? sentence`exit code ${code}`}. ${stderr}`.trim(),
    fix: 'Run the race again. If it repeats, report it with the output of `chimera doctor`.',
  });
}
