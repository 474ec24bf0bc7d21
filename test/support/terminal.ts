import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { quoteArgument } from '../../src/platform/argv.ts';
import { LAUNCHER } from './cli.ts';
import { tempFolder } from './tree.ts';

/** The built CLI on a real terminal, in a tmux server of its own. When it ends, the screen shows `[exit CODE]`. */
export function inTerminal(args, { cwd, env, prefix = [] } = {}) {
  const socket = join(tempFolder(), 'tmux');
  const tmux = (...words) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...words], {
      encoding: 'utf8',
      env: { ...process.env, CI: undefined, ...env },
    });
  const command = [...prefix, process.execPath, LAUNCHER, ...args].map(quoteArgument).join(' ');
  // With a trap, the shell outlives a Ctrl-C and its child still gets it.
  const script = `trap : INT; ${command}; echo "[exit $?]"; exec cat`;
  tmux('new-session', '-d', '-x', '200', '-y', '100', '-c', cwd ?? process.env.TEST_ROOT, 'sh', '-c', script);
  onTestFinished(() => void tmux('kill-server'));

  const screen = (...flags) => tmux('capture-pane', '-p', '-J', '-S', '-', ...flags).trimEnd();
  return {
    tmux,
    screen,
    shows: (text) => expect.poll(() => screen()).toMatch(text),
    /** "usable", or what a full-screen program has left turned on. */
    modes() {
      const format =
        '#{pane_tty} #{?alternate_on,alternate,}#{?cursor_flag,,no-cursor}#{?mouse_any_flag,mouse,}';
      const [tty, left] = tmux('display-message', '-p', format).trim().split(' ');
      const settings = execFileSync('stty', ['-a', '-F', tty], { encoding: 'utf8' });
      return left ?? /-(isig|icanon|echo)\b/.exec(settings)?.[0] ?? 'usable';
    },
    press: (...keys) => tmux('send-keys', ...keys),
    type: (text) => tmux('send-keys', '-l', '--', `${text}\r`),
  };
}
