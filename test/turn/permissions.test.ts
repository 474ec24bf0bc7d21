import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compileRegion } from '../../src/sandbox/write-region.ts';
import { chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { readText, tempFolder, tempRepository } from '../support/tree.ts';
import { stage } from './stage.ts';

const files = { 'src/a.txt': 'a\n', 'b.txt': 'b\n' };
const askToEdit = (path) => ({
  ask: `Edit ${path}`,
  paths: [path],
  allowed: [{ write: path, content: 'new\n' }],
});
const fetchPage = {
  tool: 'Fetch',
  kind: 'fetch',
  input: { url: 'https://example.com/page' },
  output: 'A page.',
};

test('a request is granted once and recorded; outside the write region it is rejected', async () => {
  const cwd = tempRepository(files);
  const steps = [
    askToEdit('src/a.txt'),
    askToEdit('b.txt'),
    { fsWrite: 'c.txt', content: 'c' },
    { write: 'd.txt', content: 'd' },
  ];
  const { json } = await chimeraJson(scriptedRun(steps, '--write-region', './src/'), { cwd });
  expect(json.answer).toMatch(/^\[allow_once\]\s*\[reject_once\]\s*\[refused: .*write region/);
  expect(json.auto_approved).toEqual(['Edit src/a.txt']);
  expect(json.permissions).toMatchObject([
    { answer: 'allowed', by: 'auto' },
    { answer: 'denied', by: 'policy' },
  ]);
  expect(json.refused_writes.map(({ path }) => path)).toEqual(['b.txt', 'c.txt']);
  expect(json.changes).toMatchObject([
    { path: 'd.txt', outside_write_region: true },
    { path: 'src/a.txt', outside_write_region: false },
  ]);
});

test('a write granted outside the workspace with no sandbox is uncovered', async () => {
  const outside = join(tempFolder(), 'file.txt');
  const { json } = await chimeraJson(scriptedRun([askToEdit(outside)], '--sandbox', 'off'), {
    cwd: tempRepository(files),
  });
  expect(existsSync(outside)).toBe(true);
  expect(json.uncovered).toMatchObject([{ path: outside }]);
});

test.each([
  ['deny', /set to be denied/],
  ['ask', /Nobody was there to ask/],
])('A13: headless, --permissions %s denies and records', async (mode, reason) => {
  const cwd = tempRepository(files);
  const { json } = await chimeraJson(scriptedRun([askToEdit('b.txt')], '--permissions', mode), { cwd });
  expect(json).toMatchObject({
    changes: [],
    auto_approved: [],
    permissions: [{ answer: 'denied', reason: expect.stringMatching(reason) }],
  });
});

test('A13: a request waits while no screen is open, and shows when one opens', async () => {
  const { workspace, client, start } = await stage(files);
  const { turn_id, session_id } = await start([askToEdit('b.txt'), askToEdit('src/a.txt')], {
    permissions: 'ask',
  });
  await expect.poll(async () => (await client.session(session_id)).status).toBe('waiting');
  for await (const { event, data } of client.events(turn_id)) {
    if (event === 'permission' && data.answer === 'pending')
      await client.answer(turn_id, data.id, data.title === 'Edit b.txt');
  }
  const receipt = await client.receipt(turn_id);
  expect(receipt).toMatchObject({
    auto_approved: [],
    permissions: [
      { answer: 'allowed', by: 'user' },
      { answer: 'denied', by: 'user' },
    ],
  });
  expect([readText(workspace, 'b.txt'), readText(workspace, 'src/a.txt')]).toEqual(['new\n', 'a\n']);
  await expect(client.answer(turn_id, '1', true)).rejects.toMatchObject({ code: 'no_pending_permission' });
});

test('a cancel ends a turn that waits for an answer, and denies the request', async () => {
  const { client, start } = await stage(files);
  const { turn_id } = await start([askToEdit('b.txt')], { permissions: 'ask' });
  for await (const { event, data } of client.events(turn_id))
    if (event === 'permission' && data.answer === 'pending') await client.cancel(turn_id);
  expect(await client.receipt(turn_id)).toMatchObject({
    stopped_reason: 'cancelled',
    changes: [],
    permissions: [{ answer: 'denied' }],
  });
});

test('after a web fetch, with nobody to ask, fs writes are refused for the rest of the conversation', async () => {
  const cwd = tempRepository(files);
  const first = await chimeraJson(
    scriptedRun([{ fsWrite: 'early.txt' }, fetchPage, { fsWrite: 'b.txt', content: 'x' }]),
    { cwd },
  );
  expect(first.json).toMatchObject({
    tainted: true,
    taint_sources: [{ kind: 'web', source: expect.stringContaining('example.com') }],
    changes: [{ path: 'early.txt' }],
    refused_writes: [{ path: 'b.txt' }],
    permissions: [{ answer: 'denied', armed_by: expect.stringContaining('example.com') }],
  });
  const second = await chimeraJson(scriptedRun([{ fsWrite: 'b.txt', content: 'x' }], '--continue'), { cwd });
  expect(second.json).toMatchObject({ tainted: true, changes: [], refused_writes: [{ path: 'b.txt' }] });
  const third = await chimeraJson(
    scriptedRun([{ fsWrite: 'b.txt', content: 'x' }], '--continue', '--approval', 'never'),
    { cwd },
  );
  expect(third.json).toMatchObject({ tainted: true, changes: [{ path: 'b.txt' }], refused_writes: [] });
});

test('one approval covers all the fs writes of a tainted turn', async () => {
  const { client, start } = await stage(files);
  const { turn_id } = await start([fetchPage, { fsWrite: 'c.txt' }, { fsWrite: 'd.txt' }], {
    interactive: true,
  });
  for await (const { event, data } of client.events(turn_id))
    if (event === 'permission' && data.answer === 'pending') await client.answer(turn_id, data.id, true);
  expect(await client.receipt(turn_id)).toMatchObject({
    changes: [{ path: 'c.txt' }, { path: 'd.txt' }],
    permissions: [{ by: 'user' }],
  });
});

test('that approval does not cover a write after the turn', async () => {
  const { workspace, cue, client, run } = await stage(files);
  const late = [{ waitFor: cue.path('go') }, { fsWrite: 'late.txt' }, { write: cue.path('tried') }];
  let turnId;
  await run(
    [fetchPage, { fsWrite: 'b.txt', content: 'new' }, { late }],
    { interactive: true },
    async ({ event, data }) => {
      turnId ??= data.turn_id;
      if (event === 'permission' && data.answer === 'pending') await client.answer(turnId, data.id, true);
    },
  );
  cue.give('go');
  await cue.reached('tried');
  expect(readText(workspace, 'b.txt')).toBe('new');
  expect(existsSync(join(workspace, 'late.txt'))).toBe(false);
});

test('an outside turn with no reported fetch is not called clean', async () => {
  expect(
    (await chimeraJson(scriptedRun([{ say: 'Hi.' }]), { cwd: tempRepository(files) })).json.tainted,
  ).toBeNull();
});

test('a write region outside the workspace is refused before anything runs', async () => {
  const { code, json } = await chimeraJson(['exec', '--write-region', '../**', '--', 'true'], {
    cwd: tempRepository(files),
  });
  expect({ code, ...json }).toMatchObject({ code: 2, error: { code: 'bad_write_region' } });
});

test.each([
  ['app/(auth)/**', 'app/(auth)/page.tsx', 'app/auth/page.tsx'],
  ['app/[[...slug]]', 'app/[[...slug]]/page.tsx', 'app/page.tsx'],
  ['app/(shop)/*.[jt]s', 'app/(shop)/a.ts', 'app/(shop)/a.cs'],
  ['*.@(js|ts)', 'a.js', 'a.css'],
  ['src', 'src/two\nlines', 'two\nlines'],
  ['caf\u00E9', 'cafe\u0301/menu', 'cafe/menu'],
])('the write region %j holds %j and not %j', async (glob, inside, outside) => {
  expect([inside, outside].map(await compileRegion([glob]))).toEqual([true, false]);
  expect([inside, outside].map(await compileRegion([`!${glob}`]))).toEqual([false, true]);
});
