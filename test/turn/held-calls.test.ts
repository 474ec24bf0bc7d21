import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { lockStore } from '../../src/snapshots/store-lock.ts';
import { storeFolder } from '../../src/snapshots/store.ts';
import { chimeraJson } from '../support/cli.ts';
import { readText, tempFolder } from '../support/tree.ts';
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
