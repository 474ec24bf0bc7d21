import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { truncateFilter } from '../../src/sandbox/confinement/backends/seccomp.ts';
import { chimera } from '../support/cli.ts';
import { readText, tempFolder } from '../support/tree.ts';
import { SANDBOXES } from './setting.ts';

const PYTHON = ['/usr/bin/python3', '-c'];
const TRYING = `import ctypes, errno, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def attempt(call, *args):
    try: call(*args); print('done')
    except OSError as error: print(errno.errorcode[error.errno])
`;

test.each(SANDBOXES)(
  '%s, links that follow their source work, and two ways to the host are closed',
  async (_, prefix) => {
    const cwd = tempFolder({ file: 'old' });
    const program = `${TRYING}
here = os.open('.', os.O_RDONLY)
unnamed = os.open('.', os.O_TMPFILE | os.O_WRONLY, 0o600)
os.link(f'/proc/self/fd/{unnamed}', 'named', dst_dir_fd=here)
os.write(unnamed, b'late')
os.symlink('file', 'pointer')
os.link('pointer', 'second', dst_dir_fd=here)
with open('second', 'w') as second: second.write('new')
attempt(socket.socket, socket.AF_VSOCK)
# Asks for this thread's own keyring.
libc.syscall(${process.arch === 'x64' ? 250 : 219}, 0, -1, 1)
print(errno.errorcode[ctypes.get_errno()])`;
    const { stdout } = await chimera(['exec', '--no-verify', '--', ...PYTHON, program], { cwd, prefix });
    expect([stdout, readText(cwd, 'named'), readText(cwd, 'file')]).toEqual([
      'EAFNOSUPPORT\nENOSYS\n',
      'late',
      'new',
    ]);
  },
);

test('the filter for an old Landlock lets only a writer empty a file', () => {
  const cwd = tempFolder({ kept: 'text', emptied: 'text', filter: truncateFilter() });
  const program = `${TRYING}
attempt(os.truncate, 'kept', 0)
attempt(os.open, 'kept', os.O_RDONLY | os.O_TRUNC)
attempt(os.open, 'kept', os.O_RDONLY)
attempt(os.open, 'emptied', os.O_WRONLY | os.O_TRUNC)`;
  const script = 'bwrap --dev-bind / / --seccomp 3 "$@" 3< "$0"';
  const said = execFileSync('sh', ['-c', script, join(cwd, 'filter'), ...PYTHON, program], {
    cwd,
    encoding: 'utf8',
  });
  expect([said, readText(cwd, 'kept'), readText(cwd, 'emptied')]).toEqual([
    'EACCES\nEACCES\ndone\ndone\n',
    'text',
    '',
  ]);
});
