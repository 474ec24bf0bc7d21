import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { homedir } from 'node:os';
import type * as acp from '@agentclientprotocol/sdk';
import type { TurnSetup } from '../contract/options.ts';
import { loginLaunch } from '../executors/acp/catalogue.ts';
import { usageError } from '../platform/errors.ts';
import type { App } from '../runtime/app.ts';

const loginOf = async (app: App, setup: TurnSetup) => loginLaunch((await app.posture(setup)).provider);

/** The editor runs its own command for Chimera again, in a terminal, with the method's arguments added. */
export async function authMethods(
  app: App,
  setup: TurnSetup,
  editor: acp.ClientCapabilities | undefined,
): Promise<acp.AuthMethod[]> {
  // Editors from before the capability was stable declare it in `_meta`.
  if (!editor?.auth?.terminal && !editor?._meta?.['terminal-auth']) return [];
  // What is wrong with the agent is said when a session opens.
  const login = await loginOf(app, setup).catch(() => null);
  return login
    ? [{ type: 'terminal', id: 'login', name: `Log in to ${login.label}`, args: ['--login'] }]
    : [];
}

/** Runs the agent's own login on this terminal, and gives its exit code. */
export async function logIn(app: App, setup: TurnSetup): Promise<number | null> {
  const login = await loginOf(app, setup);
  if (!login)
    throw usageError(
      'no_login',
      'Chimera knows no login for this agent.',
      'Name a known one with --agent, or log in with its own command.',
    );
  const [program, ...args] = login.argv;
  // It is no turn: it changes the agent's own settings, and the browser that it opens must outlive it. It starts
  // outside the project, whose hooks must not run unsandboxed.
  const child = spawn(program!, args, {
    cwd: homedir(),
    env: { ...process.env, ...login.env },
    stdio: 'inherit',
  });
  return (await once(child, 'exit'))[0];
}
