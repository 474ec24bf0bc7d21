import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { quoteArgument } from '../../src/platform/argv.ts';
import { LAUNCHER } from '../support/cli.ts';
import { processesIn } from '../support/processes-in.ts';
import { tempFolder } from '../support/tree.ts';

/** An interactive shell in a terminal of its own, in which `chimera` is the built CLI behind `prefix`. */
export function openTerminal(cwd, prefix = []) {
  const command = [...prefix, process.execPath, LAUNCHER].map(quoteArgument).join(' ');
  const folder = tempFolder({ rc: `PS1='ready> '; unset HISTFILE\nchimera() { ${command} "$@"; }\n` });
  const tmux = (...args) => execFileSync('tmux', ['-S', join(folder, 'tmux'), ...args], { encoding: 'utf8' });
  tmux(
    '-f',
    '/dev/null',
    'new-session',
    '-d',
    '-x',
    '120',
    '-y',
    '60',
    '-c',
    cwd,
    'bash',
    '--rcfile',
    join(folder, 'rc'),
  );
  onTestFinished(async () => {
    tmux('kill-server');
    // A turn that is hung up on still writes its receipt.
    await vi.waitUntil(() => processesIn(cwd).length === 0, { timeout: 30_000 });
  });
  return {
    tmux,
    press: (...keys) => tmux('send-keys', ...keys),
    screen: () => tmux('capture-pane', '-p', '-J', '-S', '-200'),
  };
}
