import { readFileSync, statSync } from 'node:fs';
import { errorMessage, systemCode } from '../../platform/errors.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { sentence } from '../../platform/sentence.ts';
import { WriteLog } from './write-log.ts';

/** Ready for the next child. */
let spare: WriteLog | undefined;
let taken = 0;
let probed: Promise<string | null> | undefined;

/** What rules the log out before any thread is started. `program` is bubblewrap. */
export function obstacle(
  program: string | undefined,
  { platform, arch } = process as Pick<NodeJS.Process, 'platform' | 'arch'>,
  ptraceScope = ifPresent(() => readFileSync('/proc/sys/kernel/yama/ptrace_scope', 'latin1')),
): string | null {
  if (platform !== 'linux' || (arch !== 'x64' && arch !== 'arm64'))
    return 'It needs Linux on x86-64 or arm64.';
  if (!program) return 'It needs the sandbox.';
  if (statSync(program).mode & 0o4000 && process.getuid!() !== 0)
    return 'A setuid bubblewrap cannot run under it.';
  if (Number(ptraceScope) >= 2)
    return "Yama forbids reading a child's memory. It needs `kernel.yama.ptrace_scope` at 0 or 1.";
  return null;
}

export function explainRefusal(error: unknown): string {
  if (systemCode(error) === 'EBUSY')
    return 'A process tree can have one log only, and Chimera runs inside another.';
  if (systemCode(error) === 'EINVAL') return 'It needs Linux 5.19 or later.';
  return sentence`It could not be started (${errorMessage(error).split('\n')[0]}).`;
}

/**
 * Why children of this sandbox get no write log, or null if they get one. The probe installs the real filter on
 * the thread that the next child will use, so call it early, without waiting, to overlap that with other work.
 */
export function probeWriteLog(program: string | undefined): Promise<string | null> {
  const problem = obstacle(program);
  if (problem) return Promise.resolve(problem);
  return (probed ??= (spare = new WriteLog()).ready.then(() => null, explainRefusal));
}

/** A log for one child. Only after a probe that found no problem. */
export async function takeWriteLog(): Promise<WriteLog> {
  const log = spare && !spare.isFinished ? spare : new WriteLog();
  // Most commands start one child. A process that starts a second is likely to start more.
  spare = ++taken > 1 ? new WriteLog() : undefined;
  await log.ready;
  return log;
}
