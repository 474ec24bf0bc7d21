import { spawn, type ChildProcess, type IOType, type SpawnOptions } from 'node:child_process';
import type { Writable } from 'node:stream';
import type { Launch } from './backend.ts';

export type Stdio = (Exclude<IOType, 'overlapped'> | number)[];

type Start = (program: string, args: string[], options: SpawnOptions) => ChildProcess | Promise<ChildProcess>;

/** Starts a launch and feeds it its inputs. The last descriptor is its report, if it makes one. */
export async function startLaunch(
  launch: Launch,
  stdio: Stdio,
  options: SpawnOptions,
  start: Start = spawn,
): Promise<ChildProcess> {
  const { argv, cwd, inputs = [], reportsInit } = launch;
  const pipes = Array<'pipe'>(inputs.length + (reportsInit ? 1 : 0)).fill('pipe');
  const child = await start(argv[0]!, argv.slice(1), {
    ...options,
    cwd,
    env: { ...options.env, ...launch.env },
    stdio: [stdio[0], stdio[1], stdio[2], ...pipes],
  });
  for (const [index, data] of inputs.entries()) {
    const pipe = child.stdio?.[3 + index] as Writable | undefined;
    // A sandbox that failed to start says why on stderr.
    pipe?.on('error', () => {});
    void Promise.resolve(data).then((bytes) => pipe?.end(bytes, () => pipe.destroy()));
  }
  return child;
}
