import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { say, useModel, write } from '../native/harness.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { startServer } from '../support/server.ts';
import { processesIn } from '../support/processes-in.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import {
  describeTree,
  failingProject,
  readText,
  tempFolder,
  tempRepository,
  writeFiles,
} from '../support/tree.ts';
import { openEditor } from './editor.ts';

const model = useModel();
const FIXED = 'export const sum = (a, b) => a + b;\n';
const fix = { edit: 'sum.js', before: failingProject['sum.js'], content: FIXED };
const inspected = ({ text }) => JSON.parse(/^\{"instance".*/m.exec(text)[0]);

async function editorIn(files = failingProject, options = { flags: ['--no-verify'] }) {
  const cwd = tempFolder(files);
  const editor = await openEditor(options);
  await editor.newSession(cwd);
  return { cwd, editor };
}

test('a turn streams to the editor, closes with its receipt, and is in the log', async () => {
  const { cwd, editor } = await editorIn(failingProject, { flags: ['--verify', 'node --test'] });
  const response = await editor.prompt([{ plan: ['Fix'] }, fix, { shell: 'echo hi' }, { say: 'Done.' }]);
  expect(response).toMatchObject({ stopReason: 'end_turn', _meta: { chimera: { verdict: 'passed' } } });
  expect(response.text).toMatch(/A snapshot is taken[^]*Done\.[^]*\n\n### Chimera receipt[^]*sum\.js/);
  expect(editor.told('plan')).toMatchObject([{ entries: [{ content: 'Fix' }] }]);
  expect(editor.told('tool_call')).toMatchObject([
    { kind: 'edit', locations: [{ path: join(cwd, 'sum.js') }] },
    { title: 'echo hi' },
  ]);
  expect(editor.told('tool_call_update').flatMap(({ content }) => content)).toEqual([
    { type: 'diff', path: join(cwd, 'sum.js'), oldText: fix.before, newText: FIXED },
    { type: 'content', content: { type: 'text', text: '```text\nhi\n```' } },
  ]);
  expect((await chimeraJson(['log'], { cwd })).json).toMatchObject([
    { turn_id: response._meta.chimera.turn_id, session_id: editor.sessionId, answer: 'Done.' },
  ]);
});

test('/diff, /undo, /redo and /verify are answered by Chimera, and are no turns', async () => {
  const { cwd, editor } = await editorIn(failingProject, { flags: ['--verify', 'node --test'] });
  const before = describeTree(cwd);
  await editor.prompt([fix]);
  await editor.prompt('Why?');
  expect((await editor.prompt('/diff')).text).toContain(`+${FIXED}`);
  expect((await editor.prompt('/undo')).text).toContain('sum.js');
  expect(describeTree(cwd)).toEqual(before);
  await editor.prompt('/redo');
  expect(readText(cwd, 'sum.js')).toBe(FIXED);

  writeFiles(cwd, { 'sum.js': 'export const sum = () => 0;\n' });
  expect((await editor.prompt('/verify')).text).toMatch(/failed/i);
  expect((await editor.prompt('/undo')).text).toContain('/undo --on-conflict overwrite');
  expect(readText(cwd, 'sum.js')).toContain('() => 0');
  await expect(editor.prompt('/undo --force')).rejects.toMatchObject({ data: { code: 'bad_usage' } });
  await editor.prompt('/undo --on-conflict overwrite');
  expect(describeTree(cwd)).toEqual(before);
  expect((await chimeraJson(['log'], { cwd })).json).toHaveLength(2);
});

test('what is attached to /undo is no turn id: it is left out and said, or is the value of --path', async () => {
  const { cwd, editor } = await editorIn({ 'a b.txt': 'old', 'c.txt': 'old' });
  const texts = () => ['a b.txt', 'c.txt'].map((name) => readText(cwd, name));
  const link = { type: 'resource_link', name: 'a', uri: `file://${cwd}/a%20b.txt` };
  const buffer = { type: 'resource', resource: { uri: `file://${cwd}/c.txt`, text: "it's --all" } };
  await editor.prompt(['a b.txt', 'c.txt'].map((edit) => ({ edit, content: 'new' })));
  expect((await editor.prompt('/undo --path ', link)).text).not.toContain('attached');
  expect(texts()).toEqual(['old', 'new']);
  const image = { type: 'image', mimeType: 'image/tiff', data: 'AAAA' };
  expect((await editor.prompt('/undo', link, buffer, image)).text).toContain(
    'does not use what was attached',
  );
  expect(texts()).toEqual(['old', 'old']);
  await editor.request('session/prompt', { prompt: [buffer, { type: 'text', text: '/redo' }] });
  expect(texts()).toContain('new');
  expect((await chimeraJson(['log'], { cwd })).json).toHaveLength(1);
});

test('permission requests go to the editor by default', async () => {
  const { cwd, editor } = await editorIn();
  const ask = { ask: 'Run it', kind: 'execute', input: { command: 'make all' } };
  expect((await editor.prompt([ask])).text).toContain('[allow_once]');
  expect(editor.questions).toMatchObject([
    {
      toolCall: {
        title: 'Run it',
        kind: 'execute',
        content: [{ content: { text: expect.stringContaining('make all') } }],
      },
    },
  ]);
  editor.answer = () => 'reject_once';
  expect((await editor.prompt([ask])).text).toContain('[reject_once]');
  editor.answer = () => Promise.reject(new Error('No dialog'));
  expect((await editor.prompt([ask])).text).toContain('[reject_once]');
  expect((await chimeraJson(['log'], { cwd })).json.at(-1)).toMatchObject({
    auto_approved: [],
    permissions: [{ answer: 'allowed', by: 'user' }],
  });
});

test('the native loop works through the bridge too', async () => {
  const { cwd, editor } = await editorIn(
    {},
    { agent: null, flags: ['--agent', 'native', '--model', 'local/any'] },
  );
  model.play(write('a.txt', 'new\n'), say('Written.'));
  expect((await editor.prompt('Write it')).text).toMatch(/Written\.[^]*Chimera receipt/);
  const [{ toolCall }] = editor.questions;
  expect(toolCall.toolCallId).toBe(editor.told('tool_call')[0].toolCallId);
  expect(toolCall.content).toEqual([
    { type: 'diff', path: join(cwd, 'a.txt'), oldText: null, newText: 'new\n' },
  ]);
  expect(readText(cwd, 'a.txt')).toBe('new\n');
});

test('--permissions allow, and a configured deny, ask nobody', async () => {
  const allowing = await editorIn({}, { flags: ['--permissions', 'allow'] });
  expect((await allowing.editor.prompt([{ ask: 'Edit' }])).text).toContain('[allow_once]');
  const denying = await editorIn({ '.chimera.jsonc': '{"permissions": "deny"}' });
  expect((await denying.editor.prompt([{ ask: 'Edit' }])).text).toContain('[reject_once]');
  expect([allowing.editor.questions, denying.editor.questions]).toEqual([[], []]);
});

test('modes, models, other options, commands, images, mentions and MCP servers pass through', async () => {
  const root = tempRepository({ 'a.txt': 'one' });
  const cwd = join(root, 'package');
  mkdirSync(cwd);
  const editor = await openEditor({ agent: scriptedAgent({ effort: true }) });
  const server = { name: 'docs', command: '/bin/true', args: ['-x'], env: [{ name: 'A', value: '1' }] };
  expect(await editor.newSession(cwd, [server])).toMatchObject({
    modes: { currentModeId: 'default', availableModes: [{ id: 'auto' }, { id: 'default' }, { id: 'plan' }] },
    configOptions: [
      { id: 'mode' },
      { id: 'model', currentValue: 'small' },
      { id: 'effort', category: 'thought_level', currentValue: 'low' },
    ],
  });
  await expect
    .poll(() =>
      editor
        .told('available_commands_update')
        .at(-1)
        ?.availableCommands.map(({ name }) => name),
    )
    .toEqual(['undo', 'redo', 'diff', 'verify', 'accept', 'review']);

  await editor.request('session/set_mode', { modeId: 'plan' });
  await editor.request('session/set_config_option', { configId: 'model', value: 'large' });
  const setEffort = (value) => editor.request('session/set_config_option', { configId: 'effort', value });
  expect((await setEffort('high')).configOptions.at(-1).currentValue).toBe('high');
  await expect(setEffort('wild')).rejects.toThrow('Choose one of: low, high.');
  await expect(editor.request('session/set_mode', { modeId: 'wild' })).rejects.toMatchObject({
    code: -32602,
  });
  const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
  expect(inspected(await editor.prompt([{ inspect: true }], image))).toMatchObject({
    cwd,
    mode: 'plan',
    model: 'large',
    effort: 'high',
    mcpServers: [server],
    prompt: [{ type: 'text' }, image],
  });

  const { text } = await editor.prompt(
    'See',
    { type: 'resource_link', name: 'a', uri: `file://${root}/a.txt` },
    { type: 'resource', resource: { uri: `file://${cwd}/b.txt#L2`, text: 'unsaved' } },
    { type: 'resource', resource: { uri: `file://${cwd}/.env`, text: 'K=hunter2' } },
  );
  expect(text).toContain(
    `See @${root}/a.txt @b.txt#L2 @.env\n\nb.txt#L2:\n\`\`\`text\nunsaved\n\`\`\`\n\n### Chimera`,
  );

  // An agent that has left plan mode stays out of it.
  await editor.prompt([{ update: { sessionUpdate: 'current_mode_update', currentModeId: 'default' } }]);
  expect(editor.told('current_mode_update')).toMatchObject([{ currentModeId: 'default' }]);
  await editor.prompt('Go on');
  expect(editor.told('current_mode_update')).toEqual([]);
});

test('a session is listed and loaded by a later bridge, with its history told once', async () => {
  const { cwd, editor } = await editorIn();
  const first = inspected(await editor.prompt([fix, { inspect: true }]));
  editor.child.stdin.end();
  await editor.exited;

  const later = await openEditor({ flags: ['--no-verify'] });
  later.sessionId = editor.sessionId;
  expect((await later.request('session/list', { cwd })).sessions).toMatchObject([
    { sessionId: editor.sessionId, cwd },
  ]);
  expect((await later.request('session/load', { cwd, mcpServers: [] })).modes.currentModeId).toBe('default');
  expect([later.told('user_message_chunk').length, later.told('tool_call').length]).toEqual([1, 1]);
  expect(later.text().match(/Chimera receipt/g)).toHaveLength(1);
  const next = await later.prompt([{ inspect: true }]);
  expect(inspected(next).session).toBe(first.session);
  expect(next.text).not.toContain('REPLAYED');
});

test('a cancel ends the turn, and withdraws its question', async () => {
  const { cwd, editor } = await editorIn();
  let withdrawn;
  editor.answer = (signal) => (withdrawn = once(signal, 'abort').then(() => 'allow_once'));
  const response = editor.prompt([{ ask: 'Edit', allowed: [fix] }]);
  await expect.poll(() => editor.questions).toHaveLength(1);
  await expect(
    editor.request('session/prompt', { prompt: [{ type: 'text', text: 'Too soon' }] }),
  ).rejects.toMatchObject({ data: { code: 'turn_running' } });
  await editor.cancel();
  expect((await response).stopReason).toBe('cancelled');
  await withdrawn;
  expect([readText(cwd, 'sum.js'), processesIn(cwd)]).toEqual([fix.before, []]);
});

test.for([
  ['closes its pipes', (child) => [child.stdin, child.stdout].forEach((pipe) => pipe.destroy())],
  ['sends SIGTERM', (child) => child.kill()],
])(
  'an editor that %s in mid-turn leaves a cancelled turn that can be undone, and no process',
  async ([, leave]) => {
    const { cwd, editor } = await editorIn();
    const before = describeTree(cwd);
    editor.prompt([fix, { spawn: 'sleep 600' }, { say: 'busy' }, { hang: 'until cancel' }]).catch(() => {});
    await expect.poll(editor.text).toContain('busy');
    leave(editor.child);
    await editor.exited;
    expect(processesIn(cwd)).toEqual([]);
    expect((await chimeraJson(['show'], { cwd })).json).toMatchObject({
      stopped_reason: 'cancelled',
      changes: [{ path: 'sum.js' }],
    });
    await chimeraJson(['undo'], { cwd });
    expect(describeTree(cwd)).toEqual(before);
  },
);

test('bad input gets an error with its fix, and the bridge goes on', async () => {
  const { cwd, editor } = await editorIn();
  const refusal = (code) => ({
    message: expect.stringContaining('\n'),
    data: { code, fix: expect.any(String) },
  });
  editor.child.stdin.write('not json\n');
  await expect(editor.newSession(join(cwd, 'missing'))).rejects.toMatchObject(refusal('bad_workspace'));
  await expect(
    editor.request('session/load', { sessionId: 'none', cwd, mcpServers: [] }),
  ).rejects.toMatchObject({ code: -32002 });
  await expect(editor.prompt(' ')).rejects.toMatchObject(refusal('bad_prompt'));
  await expect(
    editor.prompt('hi', { type: 'image', mimeType: 'image/tiff', data: 'AAAA' }),
  ).rejects.toMatchObject(refusal('bad_prompt'));
  await expect(editor.prompt('/undo')).rejects.toMatchObject(refusal('no_turns'));
  await expect(editor.prompt([fix, { crash: 1 }])).rejects.toMatchObject(refusal('agent_crashed'));
  expect(editor.text()).toMatch(/Chimera receipt[^]*sum\.js/);
  expect((await editor.prompt('Still there?')).stopReason).toBe('end_turn');

  const missing = await openEditor({ agent: 'no-such-agent' });
  await expect(missing.newSession(cwd)).rejects.toMatchObject(refusal('agent_not_found'));
  const loggedOut = await openEditor({ agent: scriptedAgent({ start: 'logged out' }) });
  await expect(loggedOut.newSession(cwd)).rejects.toMatchObject({
    code: -32000,
    message: expect.stringContaining('scripted login'),
  });
});

test('a request that is answered through the API is withdrawn from the editor; closing the session ends the agent', async () => {
  const { cwd, editor } = await editorIn();
  const { client } = await startServer(tempFolder());
  let withdrawn;
  editor.answer = (signal) => (withdrawn = once(signal, 'abort').then(() => 'reject_once'));
  const response = editor.prompt([{ ask: 'Edit', allowed: [fix] }, { spawn: 'sleep 600' }]);
  await expect.poll(() => editor.questions).toHaveLength(1);
  const { turns } = await client.session(editor.sessionId);
  await client.answer(turns[0].turn_id, '1', true);
  await Promise.all([response, withdrawn]);
  expect(readText(cwd, 'sum.js')).toBe(FIXED);
  const { toolCallId } = editor.questions[0].toolCall;
  expect(editor.told('tool_call_update')[0]).toMatchObject({ toolCallId, status: 'completed' });

  expect(processesIn(cwd)).not.toEqual([]);
  await editor.request('session/close');
  expect(processesIn(cwd)).toEqual([]);
});

test('an editor that ignores the withdrawal still hears that a call it was told of is no longer waiting', async () => {
  const { cwd, editor } = await editorIn();
  const { client } = await startServer(tempFolder());
  editor.answer = () => new Promise(() => {});
  const steps = [{ ask: 'make', kind: 'execute' }, { waitFor: 'go' }];
  const response = editor.prompt([{ tool: 'make', kind: 'execute', steps }]);
  await expect.poll(() => editor.questions).toHaveLength(1);
  const { toolCallId } = editor.questions[0].toolCall;
  expect(editor.told('tool_call')).toMatchObject([{ toolCallId }]);
  await client.answer((await client.session(editor.sessionId)).turns[0].turn_id, '1', true);
  await expect
    .poll(() => editor.told('tool_call_update'))
    .toMatchObject([{ toolCallId, status: 'in_progress' }]);
  writeFiles(cwd, { go: '' });
  expect((await response).stopReason).toBe('end_turn');
});

test('a line past the limit that is no request ends the bridge with the cause', async () => {
  const input = 'x'.repeat(33 * 2 ** 20);
  expect(await chimera(['acp', '--agent-command', scriptedAgent()], { input })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('32 MiB'),
  });
});
