import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { inTerminal } from '../support/terminal.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';
import { converse } from './conversation.ts';

/** The request as it is put to the user, who then denies it. */
async function asked({ app, start }, step) {
  const { turnId, until, receipt } = await start([step], { permissions: 'ask' });
  const request = await until('permission');
  if (request.answer === 'pending') app.answer(turnId, request.id, false);
  return { ...request, kept: (await receipt).permissions[0] };
}
const changedLines = (patch) => patch.match(/^[-+](?![-+]{2} ).*/gm);

test('C2: a command is asked about whole: its quoting, its folder, its middle, and with a secret file in it', async () => {
  const conversation = converse();
  const run = (input, more) => asked(conversation, { ask: 'Run', kind: 'execute', input, ...more });
  expect(await run({ command: ['sh', '-c', 'rm a; ls'], cwd: 'sub' })).toMatchObject({
    detail: "sh -c 'rm a; ls'",
    folder: 'sub',
  });
  expect((await run({ command: 'cat .env; rm a' }, { paths: ['.env'] })).detail).toBe('cat .env; rm a');
  const padding = 'true\n'.repeat(10_000);
  const long = await run({ command: `${padding}rm -rf docs\n${padding}` });
  expect([long.detail.includes('rm -rf docs'), long.kept.detail.length < 70_000]).toEqual([true, true]);
  expect(await run({ command: padding.repeat(21) })).toMatchObject({ answer: 'denied', by: 'policy' });
});

test("C2: another tool's arguments all show, also when one is named like a command", async () => {
  const input = { command: 'list', url: 'http://a.test', next: 'drop' };
  expect(JSON.parse((await asked(converse(), { ask: 'db', kind: 'other', input })).detail)).toEqual(input);
});

test('C2: a write through a link names its target, and shows nothing of a secret file', async () => {
  const conversation = converse({ files: { '.env': 'NOTE=private words\n' } });
  symlinkSync('.env', join(conversation.workspace, 'notes.txt'));
  const request = await asked(conversation, { ask: 'Write', diffs: [{ path: 'notes.txt', newText: 'x\n' }] });
  expect([request.paths, request.detail, request.edits]).toEqual([['notes.txt', '.env'], null, undefined]);
});

test('C2: Claude Code is asked about what an edit or an overwrite will do to the file on the disk', async () => {
  await using lab = await startAgentLab();
  const cwd = tempRepository({ 'a.txt': 'one\ntwo\nthree\ntwo\n' });
  const everywhere = { file_path: 'a.txt', old_string: 'two', new_string: '2', replace_all: true };
  lab.script('claude', [
    { read: 'a.txt' },
    { tool: 'Edit', input: everywhere },
    { write: 'a.txt', content: 'one\n' },
  ]);
  const { json } = await lab.chimeraJson(['run', '--agent', 'claude', '--permissions', 'deny', 'Go'], {
    cwd,
  });
  expect(json.permissions.map(({ detail }) => changedLines(detail))).toEqual([
    ['-two', '+2', '-two', '+2'],
    ['-two', '-three', '-two'],
  ]);
});

test('C2: the folder in which Gemini CLI would run a command is part of the request', async () => {
  await using lab = await startAgentLab();
  const cwd = tempRepository({ 'docs/a.txt': '' });
  lab.script('gemini', [{ tool: 'run_shell_command', input: { command: 'rm a.txt', dir_path: 'docs' } }]);
  const { json } = await lab.chimeraJson(['run', '--agent', 'gemini', '--permissions', 'deny', 'Go'], {
    cwd,
  });
  expect(json.permissions).toMatchObject([{ detail: 'rm a.txt', folder: 'docs' }]);
});

test('C2: the terminal shows each line of a command, and each character that hides', async () => {
  const command = '# list only\nrm -rf docs\necho \\\r\necho\u00a0# no comment; rm a';
  const steps = script(
    { ask: command, kind: 'execute', input: { command, cwd: 'sub' } },
    { ask: 'Write a.txt', diffs: [{ path: 'a.txt', newText: 'new\n' }] },
  );
  const terminal = inTerminal(['run', '--agent-command', scriptedAgent(), '--permissions', 'ask', steps], {
    cwd: tempFolder({ 'a.txt': 'old\n' }),
  });
  await terminal.shows('Allow?');
  expect(terminal.screen()).toContain(
    '? Run this command\n│ # list only\n│ rm -rf docs\n│ echo \\␍\n│ echo<U+00A0># no comment; rm a\n│ It runs in sub.\n',
  );
  terminal.type('n');
  await terminal.shows(/│ -old\n│ \+new[^]*Allow\?/);
  terminal.type('n');
  await terminal.shows('[exit 0]');
});
