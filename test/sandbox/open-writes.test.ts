import { closeSync, openSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Capture } from '../../src/sandbox/write-log/capture.ts';
import { JournalReader } from '../../src/sandbox/write-log/journal.ts';
import { OpenWrites } from '../../src/sandbox/write-log/open-writes.ts';
import { lstatOf } from '../../src/sandbox/write-log/places.ts';
import { tempFolder } from '../support/tree.ts';

test.each([
  ['succeeded', true, 'file'],
  ['failed', false, undefined],
])('a rename that %s is known as such, though nothing is at its new name by then', (_, runs, arrival) => {
  const root = tempFolder({ 'tag.lock': 'value\n' });
  const [target, to] = ['tag.lock', 'tag'].map((path) => {
    const onHost = join(root, path);
    return { path, onHost, stat: lstatOf(onHost) };
  });
  const file = join(tempFolder(), 'journal');
  const descriptor = openSync(file, 'a');
  const capture = new Capture({ file: descriptor, writer: 0, sinceMs: 0 });
  const writes = new OpenWrites();
  writes.recordTo(capture);
  writes.begin({ effect: 'rename', target, to, exclusive: false }, 1, 0);
  if (runs) {
    renameSync(target.onHost, to.onHost);
    // Someone else is quicker than the listener, as `git pack-refs` can be.
    rmSync(to.onHost);
  }
  writes.heardFrom(1);
  writes.settle('all');
  capture.journal.flush();
  closeSync(descriptor);
  using reader = new JournalReader(file);
  const ends = [...reader.records()].filter(({ mark, path }) => mark === 'end' && path === 'tag');
  expect(ends.map(({ state }) => state?.type)).toEqual([arrival]);
});
