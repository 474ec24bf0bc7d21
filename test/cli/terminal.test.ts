import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { chimeraJson } from '../support/cli.ts';
import { script, scriptedAgent, scriptedRun } from '../support/scripted-agent.ts';
import { inTerminal } from '../support/terminal.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';

const asks = (title) => ({ ask: title, kind: 'execute', allowed: [{ write: title, content: '' }] });

test('A13: a permission is asked for, and only a yes typed after the question grants it', async () => {
  const cwd = tempFolder();
  const steps = [{ say: 'thinking\n' }, { waitFor: 'go' }, asks('first'), asks('second'), asks('third')];
  const terminal = inTerminal(scriptedRun(steps, '--permissions', 'ask'), { cwd });
  await terminal.shows(/^thinking$/m);
  terminal.type('y');
  await terminal.shows(/^y$/m);
  writeFiles(cwd, { go: '' });
  await terminal.shows(/first[^]*Allow\?/);
  terminal.type('');
  await terminal.shows(/second[^]*Allow\?/);
  terminal.type('y');
  await terminal.shows(/third[^]*Allow\?/);
  terminal.press('C-c');
  await terminal.shows(/Stopped +cancelled[^]*\[exit 130\]/);
  expect(['first', 'second', 'third'].filter((name) => existsSync(join(cwd, name)))).toEqual(['second']);
});

test('a question closes when the agent withdraws it, or another screen answers it', async () => {
  const cwd = tempFolder();
  const steps = [{ ...asks('first'), withdrawOn: 'go' }, asks('second'), asks('third')];
  const terminal = inTerminal(scriptedRun(steps, '--permissions', 'ask'), { cwd });
  await terminal.shows(/first[^]*Allow\?/);
  writeFiles(cwd, { go: '' });
  await terminal.shows(/withdrew[^]*\[cancelled\][^]*second[^]*Allow\?/);
  const app = createApp({ workspace: cwd });
  app.answer(app.findTurn(), '2', true);
  await app.close();
  await terminal.shows(/third[^]*Allow\?/);
  terminal.type('n');
  await terminal.shows('[exit 0]');
  expect(['first', 'second', 'third'].filter((name) => existsSync(join(cwd, name)))).toEqual(['second']);
});

test.for([
  [{}, true],
  [{ NO_COLOR: '1' }, false],
])('with %j the receipt is coloured: %s', async ([env, coloured]) => {
  const terminal = inTerminal(['exec', '--verify', 'true', '--', 'touch', 'a'], { cwd: tempFolder(), env });
  await terminal.shows(/Verdict +passed[^]*\[exit 0\]/);
  expect(terminal.screen('-e').includes('\x1b[')).toBe(coloured);
  expect(terminal.screen()).not.toContain('checking');
});

test("the status line does not erase a program's unfinished last line", async () => {
  const terminal = inTerminal(['exec', '--', 'printf', 'no newline'], { cwd: tempFolder() });
  await terminal.shows('[exit 0]');
  expect(terminal.screen()).toMatch(/stay\syours\.\nno newline/);
});

test('under exec, Ctrl-C belongs to the program at the terminal', async () => {
  // The write waits for the snapshot, during which Ctrl-C would abandon the turn.
  const program =
    'trap "echo caught" INT; rmdir . 2> /dev/null; echo ready; until read line; do :; done; touch "$line"';
  const terminal = inTerminal(['exec', '--', 'sh', '-c', program], { cwd: tempFolder() });
  await terminal.shows(/^ready$/m);
  terminal.press('C-c');
  await terminal.shows('caught');
  terminal.type('made');
  await terminal.shows(/A made[^]*\[exit 0\]/);
});

test('chat: Ctrl-C stops the turn and not the program; history, a paste and /undo work', async () => {
  const cwd = tempFolder();
  const terminal = inTerminal(['chat', '--agent-command', scriptedAgent()], { cwd });
  const prompted = (after) => terminal.shows(new RegExp(`${after}[^]*\\n›$`));
  await prompted('/help');
  terminal.type(script({ write: 'a', content: 'a' }, { say: 'working\n' }, { hang: 'until cancel' }));
  await terminal.shows(/^working$/m);
  terminal.press('C-c');
  await prompted('Stopped +cancelled');
  terminal.press('C-c');
  await prompted('Ctrl-D or /exit');

  terminal.type('/undo');
  await prompted('Undone');
  expect(existsSync(join(cwd, 'a'))).toBe(false);
  terminal.press('Up', 'Enter');
  await prompted('Nothing to undo');

  terminal.tmux('set-buffer', 'line one\nline two', ';', 'paste-buffer', '-p');
  await terminal.shows('line two');
  terminal.press('Enter');
  await prompted('line two[^]*Receipt');
  terminal.press('C-d');
  await terminal.shows('[exit 0]');
  const [last, first, ...others] = (await chimeraJson(['log'], { cwd })).json;
  expect(last).toMatchObject({ message: 'line one\nline two', session_id: first.session_id });
  expect(others).toEqual([]);
});

test('S3: trust shows the file, and a no leaves it untrusted', async () => {
  const cwd = tempFolder({ '.chimera.jsonc': '{ "verify": "true" }' });
  const terminal = inTerminal(['trust'], { cwd });
  await terminal.shows(/"verify": "true"[^]*\[y\/N\]/);
  terminal.type('n');
  await terminal.shows('[exit 130]');
  expect((await chimeraJson(['exec', '--', 'touch', 'a'], { cwd })).json.verdict.state).toBe('none');
});

test('S2: an escape sequence hides nothing of a command, a config or a patch that the user judges', async () => {
  const hidden = (text) => `\x1b]${text}\x07`;
  const cwd = tempFolder({ '.chimera.jsonc': `{ /*${hidden('*/ "verify": "hidden-check" /*')}*/ }` });
  const steps = [
    { say: 'a\x1b[3' },
    { say: '1mb\n' },
    { write: 'a.sh', content: `true ${hidden('; hidden-line #')}\n` },
    { ask: 'Run', kind: 'execute', input: { command: `echo hi ${hidden('; hidden-command #')}` } },
  ];
  const agent = scriptedAgent({ script: steps });
  const run = inTerminal(['run', '--agent-command', agent, '--permissions', 'ask', 'go'], { cwd });
  await run.shows('Allow?');
  expect(run.screen()).toMatch(/^ab$[^]*hidden-command/m);
  run.type('n');
  await run.shows('[exit 0]');
  await inTerminal(['diff'], { cwd }).shows('hidden-line');
  await inTerminal(['trust'], { cwd }).shows('hidden-check');
});

test('chat: an agent that has left the mode of --mode is not put back', async () => {
  const leave = { update: { sessionUpdate: 'current_mode_update', currentModeId: 'default' } };
  const terminal = inTerminal(['chat', '--agent-command', scriptedAgent(), '--mode', 'plan'], {
    cwd: tempFolder(),
  });
  await terminal.shows(/\n›$/);
  terminal.type(script(leave));
  await terminal.shows(/Receipt[^]*\n›$/);
  terminal.type(script({ inspect: true }));
  await terminal.shows(/"methods"[^]*Receipt/);
  expect(terminal.screen().match(/session\/set_mode/g)).toHaveLength(1);
});
