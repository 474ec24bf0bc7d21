import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isatty } from 'node:tty';

/** Leaves the alternate screen, shows the cursor, and ends the reporting of mouse, focus, pastes and special keys. */
const RESET =
  '\x1b7\x1b[?1049l\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004;2026;2031l\x1b[<99u\x1b[>4m\x1b[0m\r\n';

// Its input ends when Chimera does, however that happens. A shell that has the terminal again by then has set it up
// for itself, with the signal keys on, which a full-screen program turns off.
const SCRIPT = `saved=$(stty -g <&2); echo >&3
read -r ending
[ "$ending" = tidy ] || printf %s "$1"
case $(stty -a <&2) in *-isig*) stty "$saved" <&2;; esac
rm -rf -- "$0"`;

/** Makes the terminal usable again, and removes the hook folder, even if the UI or Chimera is killed. */
export async function guardTerminal(folder: string): Promise<(wasTidy: boolean) => Promise<void>> {
  if (process.platform === 'win32') return async () => {};
  const hasTerminal = isatty(0) && isatty(1);
  const guard = spawn('/bin/sh', ['-c', SCRIPT, folder, RESET], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    detached: true,
    // It finds the terminal's keyboard side at descriptor 2.
    stdio: ['pipe', hasTerminal ? 1 : 'ignore', hasTerminal ? 0 : 'ignore', 'pipe'],
  });
  const exited = once(guard, 'exit');
  await Promise.race([once(guard.stdio[3]!, 'data'), exited]);
  return async (wasTidy) => {
    guard.stdin!.on('error', () => {}).end(wasTidy ? 'tidy\n' : '');
    await exited;
  };
}
