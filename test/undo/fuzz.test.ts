import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { gitChanges } from '../../src/git/changes.ts';
import { readIndex } from '../../src/snapshots/git-index.ts';
import { manyFiles, turn } from '../snapshot/support.ts';
import { damaged } from '../support/damage.ts';
import { tempRepository } from '../support/tree.ts';
import { logTurn, reverse } from './logged-turns.ts';
import { gitState, shell } from './turns.ts';

test.each(['--index-version 2', '--index-version 4', '--split-index'])(
  'a damaged index (%s) is refused; with no checksum to tell, it is read within its own size',
  async (layout) => {
    const root = tempRepository(manyFiles(20));
    shell(root, `git update-index ${layout}; echo | tee many/0/0/0.txt new; git add -A`);
    const sound = (name) => readFileSync(join(root, '.git', name));
    const read = (bytes) =>
      readIndex(20, async (name) => (name === 'index' ? bytes : sound(name))).catch(() => 'refused');
    const entries = await read(sound('index'));
    expect(entries).toHaveLength(21);
    for (const bytes of await fc.sample(damaged(sound('index')), { seed: 1, numRuns: 300 })) {
      if (bytes.subarray(-20).some(Boolean)) expect(await read(bytes)).toBe('refused');
      const unchecked = await read(Buffer.concat([bytes.subarray(0, -20), Buffer.alloc(20)]));
      if (unchecked !== 'refused') expect(unchecked.length).toBeLessThan(50);
    }
  },
);

test.each(['index', 'packed-refs'])('undo mends a .git/%s that the turn damaged', async (name) => {
  const root = tempRepository({ a: 'a', 'b/c': 'c' });
  shell(
    root,
    'git branch other; git tag -am One v1; git pack-refs --all; git commit -q --allow-empty -m Loose',
  );
  const state = gitState(root);
  const file = join(root, '.git', name);
  for (const [round, bytes] of (
    await fc.sample(damaged(readFileSync(file)), { seed: 2, numRuns: 10 })
  ).entries()) {
    const { ws, before, after } = await turn(root, () => writeFileSync(file, bytes));
    await gitChanges(ws, before, after);
    const result = await reverse('undo', root, [logTurn(root, [{ before, after }])]);
    const story = JSON.stringify([round, bytes.toString('latin1'), result]);
    expect(() => gitState(root), story).not.toThrow();
    expect(gitState(root), story).toEqual(state);
  }
});
