import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { ifPresent, namesIn } from '../real-path.ts';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** In clock ticks since boot; 0 where unknown. */
  started: number;
  hasVariable(name: string): boolean;
}

const procFile = (pid: number, name: string) =>
  ifPresent(() => readFileSync(`/proc/${pid}/${name}`, 'latin1'));

/** Empty where there is no `/proc`. */
export const processIds = () => namesIn('/proc').filter((name) => /^\d+$/.test(name));

/** Linux only. Undefined once the process has ended, even if nobody has collected it. */
export function liveProcess(pid: number): ProcessEntry | undefined {
  const stat = procFile(pid, 'stat');
  if (!stat) return undefined;
  // The program's name comes first, in brackets, and may hold anything.
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const threads = Number(rest[14]);
  if ((state === 'Z' || state === 'X') && threads <= 1) return undefined;
  return {
    pid,
    parent: Number(parent),
    group: Number(group),
    started: Number(rest[16]),
    hasVariable: (name) => procFile(pid, 'environ')?.includes(`${name}=`) ?? false,
  };
}

export function liveProcesses(): ProcessEntry[] {
  if (process.platform === 'linux') return processIds().flatMap((pid) => liveProcess(Number(pid)) ?? []);
  // POSIX takes all that follows a `=` for the column's heading, commas too.
  const columns = ['pid', 'ppid', 'pgid', 'stat', 'command'].flatMap((name) => ['-o', `${name}=`]);
  const { stdout } = spawnSync('/bin/ps', ['-axEww', ...columns], {
    encoding: 'latin1',
    maxBuffer: Infinity,
  });
  return [...(stdout ?? '').matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ].*$/gm)].map(
    ([line, pid, parent, group]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started: 0,
      hasVariable: (name) => line.includes(`${name}=`),
    }),
  );
}
