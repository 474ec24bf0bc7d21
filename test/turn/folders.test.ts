import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { startServer } from '../support/server.ts';
import { describeTree, tempFolder } from '../support/tree.ts';

const inProject = (files) => ({ cwd: tempFolder(files), env: { CHIMERA_HOME: tempFolder() } });

test('a turn that changes only folders says so, and so does its undo', async () => {
  const options = inProject({ 'src/a.js': 'a', '.gitignore': 'cache/\n' });
  mkdirSync(join(options.cwd, 'uploads'));
  const before = describeTree(options.cwd);
  const script = 'chmod 700 src && rmdir uploads && mkdir -p new/empty cache';
  const { stderr } = await chimera(['exec', '--', 'sh', '-c', script], options);
  expect((await chimeraJson(['show'], options)).json).toMatchObject({
    changes: [],
    folders: [
      { path: 'new/empty', kind: 'added' },
      { path: 'src', kind: 'modified' },
      { path: 'uploads', kind: 'deleted' },
    ],
  });
  expect(stderr).toMatch(/M src +new mode[^]*chimera undo/);

  expect((await chimera(['undo'], options)).stdout).toMatch(/Undone[^]*Folders +4 paths/);
  expect(describeTree(options.cwd)).toEqual(before);
});

test('a folder that comes or goes with its files is not listed', async () => {
  const options = inProject({ 'old/deep/a.js': 'a' });
  const { json } = await chimeraJson(['exec', '--', 'mv', 'old', 'new'], options);
  expect([json.changes.length, json.folders]).toEqual([2, []]);
  expect((await chimeraJson(['undo'], options)).json).toMatchObject({
    restored: ['old/deep/a.js'],
    folders: [],
  });
});

test('checks that run after an undo leave the turn its own verdict', async () => {
  const options = inProject({ 'data/needed': 'x', '.gitignore': 'data/\n' });
  const turn = ['exec', '--verify', 'test -f data/needed', '--', 'rm', 'data/needed'];
  const { turn_id, verdict } = (await chimeraJson(turn, options)).json;
  await chimera(['undo'], options);
  const { client } = await startServer(options.cwd, { env: options.env });
  expect((await client.verify(turn_id)).verdict.state).toBe('passed');
  expect(verdict.state).not.toBe('passed');
  expect((await client.receipt(turn_id)).verdict).toEqual(verdict);
});
