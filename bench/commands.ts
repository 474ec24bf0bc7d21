// The built CLI as a user runs it: a whole process, with default settings.
import { spawnSync } from 'node:child_process';
import { LAUNCHER } from '../test/support/cli.ts';

interface Options {
  /** In place of the suite's CHIMERA_HOME. */
  home?: string;
  nodeArgs?: string[];
}

/** Gives what it printed, and throws unless it succeeds. */
export function chimera(cwd: string, args: string[], { home, nodeArgs = [] }: Options = {}) {
  const env = { ...process.env, CHIMERA_HOME: home ?? process.env.CHIMERA_HOME };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...nodeArgs, LAUNCHER, ...args], {
    cwd,
    env,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (status !== 0)
    throw new Error(`chimera ${args[0]} gave exit code ${status}: ${(stdout + stderr).slice(-2000)}`);
  return stdout;
}

/** The arguments that run `command` as a turn without checks. */
export const execArgs = (command: string[], ...flags: string[]) => [
  'exec',
  '--no-verify',
  ...flags,
  '--',
  ...command,
];

/** Runs `command` as a turn, and gives its receipt. */
export const exec = (cwd: string, command: string[], options?: Options) =>
  JSON.parse(chimera(cwd, execArgs(command, '--json'), options));
