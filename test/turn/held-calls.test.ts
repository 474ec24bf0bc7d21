import { once } from 'node:events';
import { chmodSync, closeSync, linkSync, openSync, readdirSync, writeFileSync, writeSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { lockStore } from '../../src/snapshots/store-lock.ts';
import { storeFolder } from '../../src/snapshots/store.ts';
import { chimeraJson } from '../support/cli.ts';
import { inTerminal } from '../support/terminal.ts';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { authors, cues } from './stage.ts';

const stallSnapshots = (folder) => lockStore(storeFolder(folder), 'exclusive', Infinity);

test.each(['loopback', 'a Unix socket'])(
  'a call to a server on %s waits for the snapshot, so what the server overwrites can be restored',
  async (kind) => {
    const [cwd, cue] = [tempFolder({ notes: 'old' }), cues()];
    const server = createServer((socket) => {
      writeFileSync(join(cwd, 'notes'), 'new');
      socket.end();
    }).listen(kind === 'loopback' ? { host: '127.0.0.1', port: 0 } : { path: cue.path('socket') });
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const address = server.address();
    const program = `const { connect } = require('net');
      connect('${cue.path('missing')}').on('error', () => {
        require('fs').writeFileSync('${cue.path('calling')}', '');
        connect(${JSON.stringify(address.port ? { host: '127.0.0.1', port: address.port } : address)}).resume();
      });`;
    const allowed = [cue.folder, ...(address.port ? [] : [address])].flatMap((path) => [
      '--allow-write',
      path,
    ]);

    const stalled = await stallSnapshots(cwd);
    const turn = chimeraJson(['exec', ...allowed, '--', process.execPath, '-e', program], { cwd });
    await cue.reached('calling');
    // A turn elsewhere takes longer than the call would.
    await chimeraJson(['exec', '--', 'true'], { cwd: tempFolder() });
    const meanwhile = readText(cwd, 'notes');
    stalled[Symbol.dispose]();
    expect([meanwhile, authors((await turn).json)]).toEqual(['old', { notes: 'unknown' }]);
    await chimeraJson(['undo', '--all'], { cwd });
    expect(readText(cwd, 'notes')).toBe('old');
  },
);

const shell = (script, cwd) => chimeraJson(['exec', '--no-verify', '--', 'sh', '-c', script], { cwd });

test('W7: a hard-linked file that the user has open for writing keeps its inode', async () => {
  const cwd = tempFolder({ log: 'old\n' });
  linkSync(join(cwd, 'log'), join(tempFolder(), 'backup'));
  const mine = openSync(join(cwd, 'log'), 'a');
  expect((await shell(': >> log', cwd)).code).toBe(0);
  writeSync(mine, 'mine\n');
  closeSync(mine);
  expect(readText(cwd, 'log')).toBe('old\nmine\n');
});

test('W7: a git object gets its copy even while it is open for writing', async () => {
  const cwd = tempRepository({ a: 'text' });
  const object = `.git/objects/${git(cwd, 'rev-parse', 'HEAD:a').trim().replace(/^../, '$&/')}`;
  chmodSync(join(cwd, object), 0o644);
  const mine = openSync(join(cwd, object), 'a');
  onTestFinished(() => closeSync(mine));
  expect((await shell(`echo damage > ${object}`, cwd)).code).toBe(0);
  await chimeraJson(['undo', '--all'], { cwd });
  expect(git(cwd, 'show', 'HEAD:a')).toBe('text');
});

test("W7: links that the turn made stay one file, and a write through one is the turn's at both", async () => {
  const cwd = tempFolder({ f: 'old\n' });
  const { code, json } = await shell(
    'ln f new; mv new lock; echo more >> lock; ! flock f flock -n lock true',
    cwd,
  );
  expect([code, readText(cwd, 'f'), authors(json)]).toEqual([
    0,
    'old\nmore\n',
    { f: 'executor', lock: 'executor' },
  ]);
  await chimeraJson(['undo'], { cwd });
  expect([readdirSync(cwd), readText(cwd, 'f')]).toEqual([['f'], 'old\n']);
});

test('Ctrl-C during the snapshot abandons the turn, though the program handles it and its write is held', async () => {
  const cwd = tempFolder({ f: 'old' });
  using _ = await stallSnapshots(cwd);
  const program = 'trap "exit 130" INT; echo READY; echo a > f; sleep 9';
  const terminal = inTerminal(['exec', '--no-verify', '--', 'bash', '-c', program], { cwd });
  await terminal.shows(/^READY$/m);
  // A turn elsewhere takes longer than the program needs to reach its write.
  await chimeraJson(['exec', '--', 'true'], { cwd: tempFolder() });
  terminal.press('C-c');
  await terminal.shows('[exit 130]');
  expect([readText(cwd, 'f'), (await chimeraJson(['log'], { cwd })).json]).toEqual(['old', []]);
});
