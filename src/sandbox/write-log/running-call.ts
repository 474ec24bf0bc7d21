import { readFileSync } from 'node:fs';
import { systemCode } from '../../platform/errors.ts';

/** A call that was let through, and may not have run yet. */
export interface RunningCall {
  thread: number;
  number: number;
  sinceMs: number;
  isOver: boolean;
  /** The child had the file open already. */
  findsOpen: boolean;
}

/** A thread that still runs this long after its call was let through has left it. */
const CALL_LIMIT_MS = 2000;

export function isOver(call: RunningCall): boolean {
  if (call.isOver) return true;
  let doing = 'running';
  try {
    doing = readFileSync(`/proc/${call.thread}/syscall`, 'latin1');
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ESRCH') doing = 'gone';
  }
  const mayBeInCall = doing.startsWith('running') || doing.startsWith(`${call.number} `);
  return (call.isOver = !mayBeInCall || performance.now() - call.sinceMs > CALL_LIMIT_MS);
}
