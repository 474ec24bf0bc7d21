import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { spawnChild } from '../../src/sandbox/spawn.ts';
import { AS_NORMAL_USER } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';

/** Each user's name and command prefix. */
export const USERS = [
  ['the current user', []],
  ['a normal user', AS_NORMAL_USER],
];

/** A command prefix under which no user namespace, and so no bubblewrap, can be had: as in a default container. */
export const WITHOUT_NAMESPACES = [
  'bwrap',
  '--dev-bind',
  '/',
  '/',
  '--unshare-user',
  '--disable-userns',
  '--cap-drop',
  'ALL',
];

export const SANDBOXES = [
  ...USERS.map(([name, prefix]) => [`as ${name}`, prefix]),
  ['under Landlock', WITHOUT_NAMESPACES],
];

export const policyFor = (workspace, { allow, ...rest } = {}) => ({
  workspace,
  cwd: workspace,
  sandbox: 'require',
  agent: null,
  network: true,
  allow: { pass_env: [], allow_read: [], allow_write: [], allow_socket: [], ...allow },
  ...rest,
});

export const filteredPolicy = (workspace, agent) =>
  policyFor(workspace, { agent, filter: { workspace, watcher: '', mcpHosts: [] } });

/** Sets variables until the test ends. */
export function withVariables(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A throwaway home folder, in force until the test ends. */
export function newHome(files) {
  const home = tempFolder(files);
  withVariables({ HOME: home });
  return home;
}

export async function shell(command, policy) {
  const child = await spawnChild(['sh', '-c', command], policy, { stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr, { code }] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    child.exited,
  ]);
  return { code, stdout, stderr, facts: child.facts };
}

/** A shell script that Chimera takes for the agent of that name. */
export function scriptAsAgent(agent, script) {
  const program = join(tempFolder(), agent);
  writeFileSync(program, `#!/bin/bash\n${script}`, { mode: 0o755 });
  return program;
}

/** A script that prints the name of each command that succeeds. */
export const attempts = (commands) =>
  Object.entries(commands)
    .map(([name, command]) => `(${command}) >/dev/null 2>&1 && echo ${name};`)
    .join('\n') + ' true';

export const namesPrinted = ({ stdout }) => stdout.split('\n').filter(Boolean);

export const succeeding = async (commands, policy) => namesPrinted(await shell(attempts(commands), policy));

/** Listens on a new socket until the test ends, and gives a command that succeeds if it can connect. */
export async function listenOn(path) {
  const server = createServer((socket) => socket.end()).listen(path);
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `node -e 'require("net").connect(process.argv[1])' ${path}`;
}

/** A `sleep` that can be told from all others, and a count of those that run. */
export function sleeper() {
  const command = `sleep 300.${randomInt(1e9, 1e10)}`;
  const running = () =>
    execFileSync('ps', ['-eo', 'args='], { encoding: 'utf8', maxBuffer: Infinity })
      .split('\n')
      .filter((line) => line.trim() === command).length;
  return { command, running };
}
