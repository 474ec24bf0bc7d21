import { expect, test } from 'vitest';
import { git } from '../support/tree.ts';
import { converse } from './conversation.ts';

const edit = { ask: 'Edit a.txt', paths: ['a.txt'], allowed: [{ write: 'a.txt', content: 'two' }] };

test('by default a request is allowed once, and recorded', async () => {
  expect(await converse().turn([edit])).toMatchObject({
    answer: '[allow_once]',
    auto_approved: ['Edit a.txt'],
    changes: [{ path: 'a.txt', reported: true }],
  });
});

test('allow_always is never chosen', async () => {
  const { turn } = converse();
  expect(await turn([{ ...edit, options: ['allow_always', 'reject_once'] }])).toMatchObject({
    answer: '[reject_once]',
    auto_approved: [],
    permissions: [{ answer: 'denied' }],
  });
  expect((await turn([{ ...edit, options: ['allow_always'] }])).answer).toBe('[cancelled]');
});

test('a request to write outside the write region is rejected, wherever it names the path', async () => {
  const receipt = await converse({ write_region: ['src/**'] }).turn([
    edit,
    { ask: 'Remove b', kind: 'delete', input: { file_path: 'b.txt' } },
    { ask: 'Edit src/a', paths: ['src/a'] },
  ]);
  expect(receipt).toMatchObject({
    answer: '[reject_once][reject_once][allow_once]',
    refused_writes: [{ path: 'a.txt' }, { path: 'b.txt' }],
  });
});

test('the paths that Codex wants opened obey the write region and the file rules', async () => {
  const open = (fileSystem, field = 'permissions') => ({
    ask: 'Additional sandbox permissions',
    kind: field === 'permissions' ? 'other' : 'execute',
    input: { [field]: { network: null, fileSystem: { read: null, write: null, ...fileSystem } } },
  });
  const entry = (path, access = 'write') => ({ entries: [{ path, access }] });
  const chat = converse({ write_region: ['src/**'] });
  git(chat.workspace, 'init', '-q');
  const receipt = await chat.turn([
    open({ write: ['src', '.git'], read: ['docs'] }),
    open(entry({ type: 'path', path: 'docs' }, 'read')),
    open({ write: ['docs'] }),
    open(entry({ type: 'path', path: 'a.txt' }), 'additionalPermissions'),
    open(entry({ type: 'glob_pattern', pattern: 'lib/**/*.js' })),
    open(entry({ type: 'special', value: { kind: 'root' } })),
    open({ read: [process.env.CHIMERA_HOME] }),
  ]);
  expect(receipt.answer).toBe('[allow_once]'.repeat(2) + '[reject_once]'.repeat(5));
  expect(receipt.refused_writes.map(({ path }) => path)).toEqual(['docs', 'a.txt', 'lib', '/']);
  expect(receipt.refused_reads).toHaveLength(1);
});

test("ask and deny select a mode that asks, and the user's own mode comes back after", async () => {
  const { inspect } = converse();
  const modes = [];
  for (const options of [
    {},
    { permissions: 'ask' },
    { permissions: 'deny' },
    {},
    { permissions: 'deny', mode: 'auto' },
    { permissions: 'deny', mode: 'plan' },
  ])
    modes.push((await inspect(options)).mode);
  expect(modes).toEqual(['auto', 'default', 'default', 'auto', 'default', 'plan']);
});

test('a mode that is asked for by name wins over ask, which is then said', async () => {
  const { mode, receipt } = await converse().inspect({ permissions: 'ask', mode: 'auto' });
  expect([mode, receipt.shown('notice')]).toMatchObject(['auto', [{ code: 'mode_may_not_ask' }]]);
});

test('leaving plan mode is asked whenever a user is present; entering it is not', async () => {
  const chat = converse({ interactive: true });
  const running = await chat.start([
    { ask: 'EnterPlanMode', kind: 'switch_mode' },
    { ask: 'Ready to code?', kind: 'switch_mode', input: { plan: '1. Edit' } },
  ]);
  const request = await running.until('permission', ({ answer }) => answer === 'pending');
  expect(request).toMatchObject({ kind: 'leave_plan', detail: '1. Edit' });
  chat.app.answer(running.turnId, request.id, false);
  expect((await running.receipt).answer).toBe('[allow_once][reject_once]');
});

test('a cancel answers a waiting request', async () => {
  const chat = converse({ permissions: 'ask' });
  const running = await chat.start([edit]);
  await running.until('permission');
  chat.app.cancel(running.turnId);
  expect(await running.receipt).toMatchObject({
    stopped_reason: 'cancelled',
    answer: '[cancelled]',
    changes: [],
  });
});

test('a call that is described only in its request keeps that description when it ends', async () => {
  const path = 'a.txt';
  const toolCall = {
    toolCallId: 'c',
    title: 'Edit it',
    kind: 'edit',
    content: [{ type: 'diff', path, oldText: 'one\n', newText: 'two\n' }],
  };
  const options = [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }];
  const { shown } = await converse().turn([
    { request: 'session/request_permission', params: { toolCall, options } },
    { update: { sessionUpdate: 'tool_call_update', toolCallId: 'c', status: 'completed' } },
  ]);
  expect([shown('tool'), shown('edit')]).toMatchObject([
    [{ title: 'Edit it', kind: 'edit', ok: true }],
    [{ path }],
  ]);
});
