import { spawn, type ChildProcess, type IOType, type SpawnOptions } from 'node:child_process';
import type { Duplex } from 'node:stream';
import type { Launch } from './backend.ts';

export type Stdio = (Exclude<IOType, 'overlapped'> | number)[];

type Start = (program: string, args: string[], options: SpawnOptions) => ChildProcess | Promise<ChildProcess>;

const inits = new WeakMap<ChildProcess, Promise<number | undefined>>();

/** The first process of a launch that `reportsInit`. Undefined if the sandbox ended before it had one. */
export const initOf = (child: ChildProcess) => inits.get(child)!;

/** Starts a launch and feeds it its inputs. */
export async function startLaunch(
  launch: Launch,
  stdio: Stdio,
  options: SpawnOptions,
  start: Start = spawn,
): Promise<ChildProcess> {
  const { argv, cwd, inputs = [], pause, reportsInit } = launch;
  const count = inputs.length + (pause ? 2 : 0) + (reportsInit ? 1 : 0);
  const child = await start(argv[0]!, argv.slice(1), {
    ...options,
    cwd,
    env: { ...options.env, ...launch.env },
    stdio: [stdio[0], stdio[1], stdio[2], ...Array<'pipe'>(count).fill('pipe')],
  });
  const pipes = (child.stdio?.slice(3) ?? []) as (Duplex | undefined)[];
  // A sandbox that failed to start says why on stderr.
  for (const pipe of pipes) pipe?.on('error', () => {});
  const send = async (pipe: Duplex | undefined, data: Uint8Array | Promise<Uint8Array>) =>
    void pipe?.end(await data, () => pipe.destroy());
  for (const [index, data] of inputs.entries()) void send(pipes[index], data);
  if (reportsInit)
    inits.set(
      child,
      readAll(pipes.at(-1)).then((report) => Number(/"child-pid": *(\d+)/.exec(report)?.[1]) || undefined),
    );
  if (pause) {
    const [reached, resume] = pipes.slice(inputs.length);
    const waiting = readAll(reached?.end()).then(() => initOf(child));
    const ended = () => Buffer.alloc(0);
    void send(resume, pause(waiting).then(ended, ended));
  }
  return child;
}

const readAll = (pipe: Duplex | undefined) =>
  new Promise<string>((resolve) => {
    let text = '';
    if (!pipe) resolve(text);
    pipe?.on('data', (chunk) => (text += chunk));
    for (const event of ['end', 'close']) pipe?.on(event, () => resolve(text));
  });
