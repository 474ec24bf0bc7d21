import { describe, expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';
import { sleeper, USERS } from './setting.ts';
import { openTerminal } from './terminal.ts';

const INTERACTIVE = `
import os, signal, sys
say = lambda text: os.write(1, (text + '\\n').encode())
signal.signal(signal.SIGINT, lambda *_: say('interrupted'))
signal.signal(signal.SIGCONT, lambda *_: say('continued'))
signal.signal(signal.SIGWINCH, lambda *_: say('columns %d' % os.get_terminal_size().columns))
# A write waits for the snapshot, during which Ctrl-C would abandon the turn.
os.utime('ask.py')
say('started')
say('read ' + open('/dev/tty').readline())
`;

// Types a space into the test's own terminal.
const TYPES = `
import fcntl, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b' ')
    print('typed')
except OSError as error:
    print('refused with', error.errno)
`;

describe.each([
  ...USERS.map(([user, prefix]) => [`sandboxed as ${user}`, 'require', prefix]),
  ['with no sandbox', 'off', []],
])('%s', (_, sandbox, prefix) => {
  test('a program gets input, Ctrl-C, Ctrl-Z and resizes', async () => {
    const { press, screen, tmux } = openTerminal(tempFolder({ 'ask.py': INTERACTIVE }), prefix);
    press(`chimera exec --sandbox ${sandbox} -- /usr/bin/python3 ask.py`, 'Enter');
    await expect.poll(screen).toContain('started');
    press('C-c');
    await expect.poll(screen).toContain('interrupted');
    tmux('resize-window', '-x', '100');
    await expect.poll(screen).toContain('columns 100');
    press('C-z');
    await expect.poll(screen).toContain('Stopped');
    press('fg; echo "exit $?"', 'Enter');
    await expect.poll(screen).toContain('continued');
    press('hello', 'Enter');
    await expect.poll(screen).toMatch(/read hello[^]*exit 0/);
  });

  test('Ctrl-C on a program that does not handle it cancels the turn', async () => {
    const cwd = tempFolder();
    const { command, running } = sleeper();
    const { press, screen } = openTerminal(cwd, prefix);
    press(`chimera exec --sandbox ${sandbox} -- sh -c 'touch .; exec ${command}'`, 'Enter');
    await expect.poll(running).toBe(1);
    press('C-c');
    await expect.poll(screen).toMatch(/ready>[^]*ready>/);
    expect((await chimeraJson(['show'], { cwd })).json.stopped_reason).toBe('cancelled');
    expect(running()).toBe(0);
  });
});

test("a sandboxed program cannot type into the user's shell", async () => {
  const { press, screen } = openTerminal(tempFolder({ 'keys.py': TYPES }));
  press('chimera exec -- /usr/bin/python3 keys.py', 'Enter');
  await expect.poll(screen).toMatch(/typed|refused/);
  expect(screen()).toContain('refused with 1');
});
