import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  closeSync,
  existsSync,
  linkSync,
  openSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { writingCalls } from '../../src/sandbox/write-log/calls.ts';
import { explainRefusal, obstacle } from '../../src/sandbox/write-log/probe.ts';
import { prepareThread } from '../../src/sandbox/write-log/thread.ts';
import { WriteLog } from '../../src/sandbox/write-log/write-log.ts';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { policyFor, sleeper } from './setting.ts';
import { newJournal, runLogged, startLogged } from './write-log.ts';

const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 });
const python = (code) =>
  `/usr/bin/python3 - <<'END'\nimport ctypes, mmap, os\nlibc = ctypes.CDLL(None, use_errno=True)\n${code}\nEND`;

describe('what is logged', () => {
  test('every kind of write, and no read or write outside', async () => {
    const names = 'read append trunc chmod fchmod ftruncate touch xattr gone old mapped at2 rooted'.split(
      ' ',
    );
    const workspace = tempFolder({
      ...Object.fromEntries(names.map((name) => [name, 'text'])),
      'folder/keep': '',
    });
    const { code, stderr, paths } = await runLogged(
      `set -e; cat read > /tmp/outside; echo >> append; chmod +x chmod; touch -c -d 2020-01-01 touch; rm gone; mv old new
      mkdir made; mkfifo fifo; ln -s read link; ln read hard; mkdir -p folder; rm -f missing
      ${python(`os.truncate('trunc', 1)
os.fchmod(os.open('fchmod', os.O_RDONLY), 0o600)
os.ftruncate(os.open('ftruncate', os.O_WRONLY), 1)
libc.setxattr(b'xattr', b'user.a', b'b', 1, 0)
mmap.mmap(os.open('mapped', os.O_RDWR), 0)[0] = 65
how = (ctypes.c_uint64 * 3)
assert libc.syscall(437, -100, b'at2', how(os.O_WRONLY, 0, 0), 24) > 0
assert libc.syscall(437, -100, b'read', how(os.O_RDONLY, 0, 0), 24) > 0
assert libc.syscall(437, -100, b'/../rooted', how(os.O_WRONLY, 0, 0x10), 24) > 0
os.mkdir('inner', dir_fd=os.open('folder', os.O_RDONLY))`)}`,
      workspace,
    );
    expect([code, stderr]).toEqual([0, '']);
    const written = [...names.slice(1), 'new', 'made', 'fifo', 'link', 'hard', 'folder/inner'].sort();
    expect([paths('begin'), paths('end')]).toEqual([written, written]);
  });

  test('a path is followed through links, `..`, /proc/self and the mounts of a sandbox inside ours', async () => {
    const workspace = tempFolder({ 'a/b/keep': '', target: '', 'covered/keep': '' });
    const { stderr, paths } = await runLogged(
      `ln -s "$PWD/a/b" /tmp/in; ln -s "$PWD/target" /tmp/file; ln -s /tmp out; ln -s a/dangling pointer
      echo > /tmp/in/../dots; echo > /tmp/file; echo > out/elsewhere; echo > pointer; mkdir a//slash/
      exec 7< a/b; echo > /dev/fd/7/by-descriptor; echo > /proc/self/cwd/by-cwd; echo > $'\\xff\\xfe'; echo > $'new\\nline'`,
      workspace,
    );
    expect(stderr).toBe('');
    expect(paths('end')).toEqual(
      [
        'a/b/by-descriptor',
        'a/dangling',
        'a/dots',
        'a/slash',
        'by-cwd',
        'new\nline',
        'out',
        'pointer',
        'target',
        '\udcff\udcfe',
      ].sort(),
    );
    const nested = await runLogged(
      `unshare -Urm sh -c 'mkdir /tmp/w && mount --bind . /tmp/w && mount -t tmpfs none covered && echo > /tmp/w/a/nested && echo > covered/hidden'`,
      workspace,
    );
    expect([nested.stderr, nested.paths('begin')]).toEqual(['', ['a/nested']]);
  });

  test("a copy's paths are the workspace's, and those of a git folder outside it are absolute", async () => {
    const [workspace, copy] = [tempFolder(), tempFolder()];
    const inCopy = await runLogged('ln -s "$PWD" /tmp/w; echo new > /tmp/w/file', workspace, { copy });
    expect(inCopy.records().at(-1)).toMatchObject({ mark: 'end', path: 'file', text: 'new\n' });
    const repository = tempRepository({ 'sub/file': '' });
    const below = await runLogged('git branch other', join(repository, 'sub'));
    expect(below.paths('end')).toContain(`${repository}/.git/refs/heads/other`);
  });

  test('a renamed folder takes all that is in it, a file that is still open too', async () => {
    const workspace = tempFolder({ 'a/b/old': 'old', 'x/one': '1', 'y/two': '2' });
    const { records } = await runLogged(
      `exec 3> a/open; mv a moved; echo late >&3; exec 3>&-\n${python("assert libc.renameat2(-100, b'x', -100, b'y', 2) == 0")}`,
      workspace,
    );
    const last = Object.fromEntries(
      records().flatMap(({ mark, path, state }) => (mark === 'end' ? [[path, state?.type ?? null]] : [])),
    );
    expect(last).toEqual({
      ...Object.fromEntries(['a', 'a/b', 'a/b/old', 'a/open', 'x/one', 'y/two'].map((path) => [path, null])),
      ...Object.fromEntries(['moved', 'moved/b', 'x', 'y'].map((path) => [path, 'folder'])),
      ...Object.fromEntries(['moved/b/old', 'moved/open', 'x/two', 'y/one'].map((path) => [path, 'file'])),
    });
    expect(records().findLast(({ path }) => path === 'moved/open').text).toBe('late\n');
  });

  test('io_uring is refused, and a 32-bit call makes the log say that it missed something', async () => {
    const ring = await runLogged(
      python('print(libc.syscall(425, 1, ctypes.create_string_buffer(120)), ctypes.get_errno())'),
      tempFolder(),
    );
    expect([ring.stdout, ring.paths('blind')]).toEqual(['-1 38\n', []]);
    // `brk` in x86-64's 32-bit convention. Elsewhere it is just a number that names no call.
    expect((await runLogged(python('libc.syscall(0x4000000c, 0)'), tempFolder())).paths('blind')).toEqual([
      '',
    ]);
  });

  test.each(
    [
      ['x64', process.arch === 'x64' ? 'asm/unistd.h' : null],
      ['arm64', 'asm-generic/unistd.h'],
    ].filter(([, header]) => header),
  )("the numbers for %s are those of the kernel's headers", (architecture, header) => {
    const calls = [...writingCalls(architecture)];
    const input = `#define __ARCH_WANT_RENAMEAT\n#include <${header}>\n${calls.map(([, { name }]) => `__NR_${name}`).join('\n')}`;
    const known = execFileSync('cc', ['-E', '-P', '-'], { input, encoding: 'utf8' })
      .trim()
      .split('\n')
      .slice(-calls.length);
    // Calls from 424 on have one number everywhere, and may be newer than the headers.
    const wrong = calls.filter(
      ([number], index) =>
        Number(known[index]) !== number && !(number > 450 && known[index].startsWith('__NR')),
    );
    expect(wrong).toEqual([]);
  });
});

describe('when a write begins and ends', () => {
  test('a write to the workspace waits for a journal, through signals, and one outside does not', async () => {
    const workspace = tempFolder({ file: 'old' });
    const { child, log, said } = await startLogged(
      `trap 'echo signalled' USR1; echo > /tmp/free; (sleep 0.1; kill -USR1 $$; echo sent) & echo new > file; echo written; read; echo again > file`,
      workspace,
    );
    await until(() => said().includes('sent'));
    expect(readText(workspace, 'file')).toBe('old');
    const [first, second] = [newJournal(), newJournal()];
    log.record(first.to);
    await until(() => said().includes('written'));
    expect(await log.hold()).toEqual([]);
    child.stdin.write('\n');
    log.record(second.to);
    await child.exited;
    const texts = (journal) => journal.records().map(({ mark, text }) => `${mark} ${text}`);
    expect([texts(first), texts(second)]).toEqual([
      ['begin old', 'end new\n'],
      ['begin new\n', 'end again\n'],
    ]);
  });

  test('a path is in the journal before its call goes on, and ends only when the file is closed', async () => {
    const workspace = tempFolder();
    const [first, second] = [newJournal(), newJournal()];
    const { child, log, said } = await startLogged(
      'exec 3> file; echo one >&3; echo open; read; echo two >&3; exec 3>&-; read',
      workspace,
    );
    log.record(first.to);
    await until(() => said().includes('open'));
    expect(first.paths('begin')).toEqual(['file']);
    expect([await log.hold(), first.paths('end')]).toEqual([['file'], []]);
    log.record(second.to);
    child.stdin.write('\n');
    await until(() => second.paths('end').length > 0);
    expect(second.records()).toMatchObject([{ mark: 'resume' }, { mark: 'end', text: 'one\ntwo\n' }]);
  });

  test.each([
    ['writes to it', (path) => appendFileSync(path, 'mine\n')],
    ['replaces it', (path) => execFileSync('sed', ['-i', 's/old/mine/', path])],
  ])('someone who %s while the child has it open overlaps', async (_, write) => {
    const workspace = tempFolder({ file: 'old\n' });
    const journal = newJournal();
    const { child, log, said } = await startLogged(
      'exec 3>> file; echo open; read; echo theirs >&3',
      workspace,
    );
    log.record(journal.to);
    await until(() => said().includes('open'));
    write(join(workspace, 'file'));
    child.stdin.write('\n');
    await child.exited;
    expect(journal.paths('overlap')).toEqual(['file']);
  });

  test("a child's own writers never overlap with each other", async () => {
    const { paths, code } = await runLogged(
      'for n in 1 2 3 4; do (for i in $(seq 60); do echo $i >> log; echo $i > $n.tmp; mv $n.tmp shared; done) & done; wait',
      tempFolder({ log: '', shared: '' }),
    );
    expect([code, paths('overlap')]).toEqual([0, []]);
  });

  test('a record that a crash cut short is left out', async () => {
    const { path, records } = await runLogged('echo content > file', tempFolder());
    expect(records().map(({ mark }) => mark)).toEqual(['begin', 'end']);
    for (const cut of [3, 20]) {
      truncateSync(path, statSync(path).size - cut);
      expect(records().map(({ mark }) => mark)).toEqual(['begin']);
    }
  });

  test('a listener that dies ends the whole tree, and no write goes on unrecorded', async () => {
    const workspace = tempFolder();
    const { command, running } = sleeper();
    const { child, log } = await startLogged(`setsid ${command} & read; echo > file; wait`, workspace);
    const file = openSync('/dev/full', 'w');
    log.record({ file, writer: 0, sinceMs: 0 });
    await until(() => running() === 1);
    child.stdin.write('\n');
    expect(await child.exited).toMatchObject({ signal: 'SIGKILL' });
    closeSync(file);
    expect([log.failure.code, running(), existsSync(join(workspace, 'file'))]).toEqual(['ENOSPC', 0, false]);
  });
});

test.each(['echo new >> file', 'chmod 600 file', 'python3 -c "import os; os.truncate(\'file\', 1)"'])(
  'W7: `%s` gives a hard-linked file an inode of its own first',
  async (command) => {
    const [store, workspace] = [tempFolder({ file: 'shared', other: 'shared' }), tempFolder()];
    for (const name of ['file', 'other']) linkSync(join(store, name), join(workspace, name));
    const { mode } = statSync(join(store, 'file'));
    const { code, paths } = await runLogged(
      `cat other; touch -c other -h; PATH=/usr/bin:/bin; ${command}`,
      workspace,
    );
    expect([code, paths('overlap')]).toEqual([0, []]);
    expect([readText(store, 'file'), statSync(join(store, 'file')).mode]).toEqual(['shared', mode]);
    expect([statSync(join(workspace, 'file')).nlink, statSync(join(workspace, 'other')).nlink]).toEqual([
      1, 2,
    ]);
  },
);

test('a hard-linked file that the sandbox keeps read-only stays as it is', async () => {
  const workspace = tempRepository({});
  linkSync(join(workspace, '.git/config'), join(tempFolder(), 'config'));
  expect((await runLogged('echo >> .git/config', workspace)).stderr).toContain('Read-only');
  expect(statSync(join(workspace, '.git/config')).nlink).toBe(2);
  expect(git(workspace, 'status', '--short')).toBe('');
});

test('children that follow each other share two threads, and each has a log of its own', async () => {
  const onThread = vi.fn();
  process.on('worker', onThread);
  for (const name of 'abcdef') {
    const { paths } = await runLogged(`echo > ${name}; (sleep 5; echo > late) &`, tempFolder());
    expect(paths('end')).toEqual([name]);
  }
  process.off('worker', onThread);
  expect(onThread.mock.calls.length).toBeLessThanOrEqual(2);
});

test('a thread that is ready before its log exists still serves it', async () => {
  const logs = [new WriteLog()];
  await logs[0].ready;
  const started = once(process, 'worker');
  prepareThread();
  await once((await started)[0], 'message');
  logs.push(new WriteLog());
  await expect(Promise.all(logs.map(({ ready }) => ready))).resolves.toHaveLength(2);
  await Promise.all(logs.map((log) => log.finish()));
});

test('an exit waits for a thread that is loading koffi, which would abort the process', () => {
  const thread = join(import.meta.dirname, '../../src/sandbox/write-log/thread.ts');
  const exitAtOnce = `const { busy } = (await import('${thread}')).takeThread();
    process.on('exit', () => console.log('busy:', busy[0]));
    process.exit(7);`;
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', exitAtOnce]);
  expect([status, String(stdout)]).toEqual([7, 'busy: 0\n']);
});

test('a process ends by itself while a thread waits for another child', async () => {
  const spawn = join(import.meta.dirname, '../../src/sandbox/spawn.ts');
  const twoChildren = `const { spawnChild } = await import('${spawn}');
    const policy = ${JSON.stringify(policyFor(tempFolder()))};
    for (const _ of 'ab') await (await spawnChild(['true'], policy, { stdio: 'ignore', onLog() {} })).exited;`;
  const { status } = spawnSync(process.execPath, ['--input-type=module', '-e', twoChildren], {
    timeout: 60_000,
  });
  expect(status).toBe(0);
});

test('the probe names what rules the log out', () => {
  const program = join(tempFolder(), 'bwrap');
  writeFileSync(program, readFileSync('/bin/true'));
  const linux = { platform: 'linux', arch: 'arm64' };
  expect(obstacle(program, linux, '1\n')).toBeNull();
  expect(obstacle(program, linux, '2\n')).toContain('ptrace_scope');
  expect(obstacle(program, { platform: 'linux', arch: 'riscv64' })).toContain('x86-64 or arm64');
  expect(obstacle(undefined, linux)).toContain('sandbox');
  expect(explainRefusal({ code: 'EINVAL' })).toContain('5.19');
  execFileSync('chmod', ['u+s', program]);
  vi.spyOn(process, 'getuid').mockReturnValueOnce(1000);
  expect(obstacle(program, linux, '0')).toContain('setuid');
});
