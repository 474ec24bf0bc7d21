import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { ripgrep } from '../../src/executors/native/ripgrep.ts';
import { repointText } from '../../src/checkouts/copies/repoint.ts';
import { quoteArgument } from '../../src/platform/argv.ts';
import { findIn } from '../../src/platform/find-program.ts';
import { isPlainWindowsPath } from '../../src/platform/paths.ts';
import { killTree } from '../../src/platform/processes/tree.ts';
import { openDatabase } from '../../src/store/database.ts';
import { hasReliableStamps } from '../../src/snapshots/scan/timestamps.ts';
import { renameOver } from '../../src/apply/disk/replace-file.ts';
import { chimeraJson } from '../support/cli.ts';
import { readText, tempFolder } from '../support/tree.ts';

vi.mock('@vscode/ripgrep', () => ({ rgPath: '/usr/bin/env' }));

const pretend = (platform) => vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

test('a process that escapes its tree with the output open holds up neither the turn nor its check', async () => {
  const cwd = tempFolder();
  const pids = join(tempFolder({ pids: '' }), 'pids');
  onTestFinished(() => void execFileSync('sh', ['-c', 'xargs -r kill < "$0"', pids]));
  // No parent, no group and no variable: as any process on Windows whose parent has ended.
  const escape = `env -i setsid sh -c 'sh -c "trap : PIPE; for i in \\$(seq 3000); do echo on >&2; sleep 0.1; done" & echo $! >> ${pids}'`;
  const check = `${escape}; echo last words; exit 1`;
  const turn = `${escape} > /dev/null; touch made`;
  const { json } = await chimeraJson(
    ['exec', '--sandbox', 'off', '--verify', check, '--', 'sh', '-c', turn],
    { cwd },
  );
  expect(json.changes).toMatchObject([{ path: 'made' }]);
  expect(JSON.stringify(json.verdict)).toContain('last words\\n');
});

test('a path may name the workspace through a link, as /tmp and /var do on macOS', async () => {
  const real = tempFolder({ 'project/src/a': 'a', 'project/b': 'b' });
  const alias = join(tempFolder(), 'alias');
  symlinkSync(real, alias);
  const cwd = join(alias, 'project');
  const edit = ['sh', '-c', 'echo x | tee src/a b'];
  const { json } = await chimeraJson(['exec', '--write-region', `${cwd}/src`, '--', ...edit], { cwd });
  expect(json.changes.map(({ path, outside_write_region }) => [path, outside_write_region])).toEqual([
    ['b', true],
    ['src/a', false],
  ]);
  await chimeraJson(['undo', '--path', `${cwd}/b`], { cwd });
  expect([readText(cwd, 'b'), readText(cwd, 'src/a')]).toEqual(['b', 'x\n']);
});

test.each([
  [String.raw`c:\work/src\a.js`, true],
  [String.raw`\\?\C:\work\a.js`, true],
  [String.raw`\\Server\Share\other\a.js`, true],
  [String.raw`C:\work\.mcp.json::$DATA`, false],
  [String.raw`C:\work\a.js:unseen`, false],
  [String.raw`\\elsewhere\share\a`, false],
  ['//elsewhere/share/a', false],
  [String.raw`\\?\UNC\elsewhere\share\a`, false],
  [String.raw`\\.\pipe\service`, false],
])('on Windows, %s may be opened: %s', (path, plain) => {
  expect(isPlainWindowsPath(path, String.raw`\\server\share\work`)).toBe(plain);
});

test('an editable install on Windows is led to the copy', () => {
  const install = (root) =>
    [`${root}\\src`, JSON.stringify(`${root}\\src\\app`), String.raw`C:\work2\src`].join('\r\n');
  expect(repointText(install('C:\\work'), 'C:\\work', 'D:\\copy')).toBe(install('D:\\copy'));
});

test('a program is not taken from the current folder', () => {
  const [project, installed] = [tempFolder({ tool: '' }), tempFolder({ tool: '' })];
  for (const folder of [project, installed]) chmodSync(join(folder, 'tool'), 0o755);
  const start = process.cwd();
  process.chdir(project);
  onTestFinished(() => process.chdir(start));
  expect(findIn(['', '.', `"${installed}"`], 'tool')).toBe(join(installed, 'tool'));
});

test('advice on Windows is quoted for cmd.exe and PowerShell alike, where that can be done', () => {
  pretend('win32');
  expect(['C:\\My Work', "$it's"].map(quoteArgument)).toEqual(['"C:\\My Work"', "'$it''s'"]);
});

test('on Windows a child ends even where taskkill fails', async () => {
  const child = spawn('sleep', ['60']);
  pretend('win32');
  vi.stubEnv('SystemRoot', tempFolder());
  killTree({ marker: 'none', since: 0, root: child.pid });
  expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
});

test.each(['darwin', 'win32'])(
  'on %s, stamps are trusted on the system’s own kind of disk alone',
  (platform) => {
    pretend(platform);
    vi.stubEnv('SystemRoot', '/');
    expect(['/', '/proc'].map(hasReliableStamps)).toEqual([true, false]);
  },
);

test('on Windows a read-only file that could not be replaced is read-only still', () => {
  const file = join(tempFolder({ locked: '' }), 'locked');
  chmodSync(file, 0o444);
  pretend('win32');
  expect(() => renameOver(`${file}-missing`, file, { type: 'file', mode: 0o444 })).toThrow('ENOENT');
  expect(statSync(file).mode & 0o777).toBe(0o444);
});

test('a ripgrep that cannot run is an error, not an empty listing', async () => {
  const listing = ripgrep(['--files'], tempFolder(), '\0', new AbortController().signal);
  await expect(Array.fromAsync(listing)).rejects.toThrow('ripgrep could not run (exit code 125)');
});

test('a database asks macOS to flush the drive too', () => {
  using db = openDatabase(join(tempFolder(), 'any.db'), []);
  expect(db.prepare('PRAGMA fullfsync').get().fullfsync).toBe(1);
});
