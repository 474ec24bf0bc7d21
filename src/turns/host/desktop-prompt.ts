// Asking about a host while a program has the terminal.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { serverPorts } from '../../sandbox/network/host-ports.ts';

/** It runs outside the sandbox, so it is not taken from PATH, which may lead into the workspace. */
const FOLDERS = ['/usr/local/sbin', '/usr/local/bin', '/usr/bin', '/run/current-system/sw/bin'];

const notifier = () =>
  process.env.DBUS_SESSION_BUS_ADDRESS &&
  FOLDERS.map((folder) => `${folder}/notify-send`).find((path) => existsSync(path));

/** Whether there is a Code screen or a desktop. */
export const canAskElsewhere = () => Boolean(notifier()) || serverPorts().length > 0;

/** Gives the function that takes the notification away. */
export function askOnDesktop(pattern: string, onAnswer: (allow: boolean) => void): () => void {
  const program = notifier();
  if (!program) return () => {};
  const text = [`Allow a connection to ${pattern}?`, `Or run: chimera allow ${pattern}`];
  const buttons = ['--action=allow=Allow', '--action=refuse=Refuse'];
  const asking = execFile(program, ['--app-name=Chimera', ...buttons, '--', ...text], (error, chosen) => {
    if (chosen.trim()) onAnswer(chosen.trim() === 'allow');
    // Before libnotify 0.7.10 there are no buttons.
    else if (error && !error.killed) execFile(program, ['--app-name=Chimera', '--', ...text], () => {});
  });
  return () => asking.kill('SIGINT');
}
