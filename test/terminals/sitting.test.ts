import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { chimera, chimeraJson, startChimera, WITHOUT_WRITE_LOG } from '../support/cli.ts';
import { processesIn } from '../support/processes-in.ts';
import { inTerminal } from '../support/terminal.ts';
import { readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { cues } from '../turn/stage.ts';
import { installScriptedUi, startScriptedUi } from './scripted-ui.ts';
import { turnsIn } from './turns.ts';

function project() {
  const cwd = tempRepository({ 'a.txt': 'a\n' });
  const env = installScriptedUi(tempFolder());
  const history = turnsIn(cwd);
  onTestFinished(() => history[Symbol.asyncDispose]());
  async function open(args, prefix) {
    const ui = await startScriptedUi({ cwd, env, args, prefix });
    onTestFinished(() => ui.child.kill() && ui.finished);
    return ui;
  }
  return { cwd, env, history, open, has: (path) => existsSync(join(cwd, path)) };
}

const waitFor = (path) => `until [ -e ${path} ]; do sleep 0.05; done`;

test('a hook cannot reach another conversation, take back others’ work or overwrite, and bad input ends nothing', async () => {
  const { cwd, history, open, has } = project();
  const earlier = await open();
  await earlier.prompt('earlier', 'touch earlier.txt');
  await earlier.exit();
  const { turn_id, session_id } = await history.ended('earlier');

  const ui = await open();
  expect(await ui.command('undo', '', { session_id })).toContain('Nothing to undo');
  expect(await ui.command('undo', turn_id)).toContain("does not name one of this agent's turns");
  await ui.begin('edit \x1b[2J');
  await ui.step({ shell: 'echo agent > a.txt; touch "new\x1b[2J.txt"' });
  writeFiles(cwd, { 'mine.txt': 'mine\n' });
  expect(await ui.command('undo', '', { prompt_id: undefined })).toContain('still at work');
  const { systemMessage } = await ui.hook('Stop', { prompt_id: undefined });
  expect(systemMessage).toContain('2 files · +1 -1 · a.txt, new␛[2J.txt ·');

  writeFiles(cwd, { 'a.txt': 'mine too\n' });
  for (const options of ['--all', '--on-conflict overwrite'])
    expect(await ui.command('undo', options)).toContain("only the agent's own changes");
  expect(await ui.command('undo')).toMatch(/^Undo met a conflict, and changed nothing[^]*Conflicts: a.txt/);
  expect(await ui.command('undo', '--on-conflict keep')).toMatch(/^Undone/);
  expect([readText(cwd, 'a.txt'), has('mine.txt'), has('earlier.txt'), has('new\x1b[2J.txt')]).toEqual([
    'mine too\n',
    true,
    true,
    false,
  ]);

  for (const raw of [
    '',
    '{',
    'null',
    '[]',
    '{"hook_event_name":"PostToolUse","tool_name":7}',
    '{"hook_event_name":"Stop"}',
  ])
    expect((await ui.step({ raw })).decision).toBeUndefined();
  expect(await ui.command('accept')).toBeUndefined();
  expect(await ui.exit(7)).toMatchObject({ code: 7 });
  expect(await history.all()).toHaveLength(2);
});

test('writes between prompts: a process that the prompt left is its own, and a command of the user is not', async () => {
  const { cwd, history, open, has } = project();
  const ui = await open(['--no-verify']);
  await ui.hook('SessionStart');
  // A write that changes nothing leaves no turn.
  await ui.step({ shell: ': >> a.txt' });
  await ui.prompt('background', `touch now.txt; (${waitFor('go')}; touch later.txt) &`);
  // The hook is answered before the snapshot, and what is written until then is not late.
  await history.ended('background');
  writeFiles(cwd, { go: '' });
  await expect
    .poll(async () => (await history.ended('background')).changes.map(({ path, by }) => `${path} ${by}`))
    .toEqual(['later.txt late', 'now.txt executor']);

  // Each try is the turn's until Chimera has seen that its process is gone.
  const isUsers = async () => {
    await ui.step({ shell: 'echo x >> tried.txt' });
    return (await history.all()).length === 2;
  };
  await expect.poll(isUsers, { interval: 500 }).toBe(true);
  await ui.step({ shell: 'touch typed.txt' });
  expect(await ui.command('undo', '--on-conflict keep')).toMatch(/^Undone[^]*later.txt, now.txt/);
  expect([has('typed.txt'), has('later.txt')]).toEqual([true, false]);
  await ui.exit();
  expect((await history.all()).map(({ message, executor }) => [message, executor])).toEqual([
    ['background', 'terminal'],
    ['claude (between prompts)', 'command'],
  ]);
  await chimera(['undo'], { cwd });
  expect(has('typed.txt')).toBe(false);
});

test.each([
  ['the write log', []],
  ['no write log', WITHOUT_WRITE_LOG],
])(
  'with %s, a sitting with no hooks is one turn, and one with hooks is a turn a prompt',
  async (_, prefix) => {
    const { cwd, history, open, has } = project();
    const silent = await open(['--verify', 'true'], prefix);
    await silent.step({ shell: 'rm a.txt' });
    await silent.step({ shell: 'touch b.txt' });
    expect((await silent.exit()).stderr).toMatch(
      /Receipt[^]*passed[^]*a.txt[^]*b.txt[^]*its hooks are turned off/,
    );
    await chimera(['undo'], { cwd });
    expect([has('a.txt'), has('b.txt')]).toEqual([true, false]);

    const ui = await open(['--no-verify'], prefix);
    await ui.hook('SessionStart');
    await ui.begin('remove');
    await ui.hook('PreToolUse', { tool_name: 'Bash', tool_use_id: '1', tool_input: { command: 'rm a.txt' } });
    await ui.step({ shell: 'rm a.txt' });
    await ui.hook('Stop');
    expect(await ui.command('undo')).toMatch(/^Undone[^]*Restored: a.txt/);
    await ui.exit();
    expect((await history.all()).map(({ message }) => message)).toEqual(['claude', 'remove']);
  },
);

test('other turns run between prompts, a busy workspace refuses one, and the conversation can be handed on', async () => {
  const { cwd, history, open, has } = project();
  const ui = await open(['--no-verify', '--wait', '0.5']);
  const { end } = await ui.prompt('write outside', 'touch b.txt');
  expect(end.systemMessage).toContain('b.txt');
  const { session_id } = await history.ended('write outside');
  // The snapshot has found what the write log foretold, so there is nothing to add.
  expect((await ui.hook('PostToolUse', {})).systemMessage ?? '').not.toContain('b.txt');
  const other = startChimera(['exec', '--no-verify', '--', 'sh', '-c', `touch busy; ${waitFor('go')}`], {
    cwd,
  });
  await expect.poll(() => has('busy')).toBe(true);
  expect(await ui.begin('too early')).toMatchObject({
    decision: 'block',
    reason: expect.stringContaining('is working in'),
  });
  writeFiles(cwd, { go: '' });
  await other.finished;

  await ui.begin('long');
  await ui.step({ shell: 'touch c.txt' });
  expect((await chimeraJson(['cancel'], { cwd })).json).toMatchObject({
    stopped_reason: 'cancelled',
    changes: [{ path: 'c.txt' }],
  });
  expect(await ui.finished).toMatchObject({
    code: 130,
    stderr: expect.stringContaining('The turn was stopped'),
  });

  const resumed = await open(['--no-verify', '--session', session_id]);
  expect(resumed.args).toEqual(['--resume', 'own-session']);
  expect(await resumed.begin('go on')).toEqual({});
  await resumed.exit();
  const fresh = await open(['--no-verify', '--session', session_id, '--', '--verbose']);
  const { hookSpecificOutput } = await fresh.hook('UserPromptSubmit', {
    prompt: 'and now',
    session_id: 'new',
  });
  expect(hookSpecificOutput.additionalContext).toMatch(/User: write outside[^]*b.txt \(added\)/);
});

test("what the agent has missed fits into a hook's context, with the task, the latest turn and the undo", async () => {
  const { history, open } = project();
  const ui = await open(['--no-verify']);
  const long = (name) => `${name} ${'word '.repeat(600)}`;
  for (const name of ['one', 'two', 'three', 'four', 'five', 'six']) {
    await ui.begin(long(name));
    await ui.step({ shell: `touch ${name}.txt` });
    await ui.hook('Stop', { last_assistant_message: long('Done') });
  }
  await ui.command('undo');
  await ui.exit();
  const [{ session_id }] = await history.all();
  const next = await open(['--no-verify', '--session', session_id, '--', '--verbose']);
  const reply = await next.hook('UserPromptSubmit', { prompt: 'go on', session_id: 'new' });
  const told = reply.hookSpecificOutput.additionalContext;
  expect(told).toMatch(/User: one [^]*User: six [^]*The user undid .*six\.txt/);
  expect(told.length).toBeLessThan(10_000);
});

test('with no sandbox, a link in place of a hook file does not lead Chimera to write elsewhere', async () => {
  const { cwd, history, open } = project();
  const ui = await open(['--sandbox', 'off', '--verify', 'true']);
  const [news] = (await ui.hook('SessionStart')).hookSpecificOutput.watchPaths;
  await ui.prompt('link', `ln -sf "$PWD/a.txt" '${news}'; touch b.txt`);
  await history.ended('link');
  await expect.poll(async () => (await ui.hook('FileChanged')).systemMessage).toContain('verdict: passed');
  expect(readText(cwd, 'a.txt')).toBe('a\n');
});

test('a refused host and a refused path are shown with the way to allow each', async () => {
  const { open } = project();
  // With no network at all around it, so that nothing can be reached even if the filter failed.
  const ui = await open(
    ['--no-verify'],
    ['unshare', '-rn', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'],
  );
  await ui.step({ shell: 'touch ~/at-start.txt' });
  const { end } = await ui.prompt('reach out', 'curl -s https://unlisted.example; touch ~/outside.txt');
  expect(end.systemMessage).toContain('chimera allow unlisted.example');
  expect(end.systemMessage).not.toContain('at-start');
  expect(end.systemMessage).toMatch(/start again with --allow-write \S+outside.txt/);
});

test('with --task, the prompts and their undo stay in that copy', async () => {
  const { cwd, open, has } = project();
  const ui = await open(['--no-verify', '--task', 'side']);
  await ui.prompt('keep', 'touch kept.txt');
  await ui.prompt('remove', 'rm a.txt');
  expect([has('a.txt'), has('kept.txt')]).toEqual([true, false]);
  expect(await ui.command('undo')).toMatch(/^Undone[^]*Restored: a.txt/);
  expect(await chimera(['task', 'apply', 'side', '--no-verify'], { cwd })).toMatchObject({ code: 0 });
  expect([has('a.txt'), has('kept.txt')]).toEqual([true, true]);
  expect((await ui.prompt('go on', 'touch more.txt')).end.systemMessage).toContain('more.txt');
  expect(await ui.exit()).toMatchObject({ code: 0 });
});

test('a killed agent leaves a usable terminal, no process, and a turn that can be undone', async () => {
  const { cwd, env, history, has } = project();
  const terminal = inTerminal(['claude', '--no-verify'], { cwd, env });
  await terminal.shows('"args"');
  terminal.type(JSON.stringify({ hook: { hook_event_name: 'UserPromptSubmit', prompt: 'doomed' } }));
  const shell = String.raw`rm a.txt; stty raw -echo < /dev/tty; printf '\033[?1049h\033[?1000h' > /dev/tty; sleep 600`;
  terminal.type(JSON.stringify({ shell }));
  await expect.poll(() => terminal.modes()).toBe('alternatemouse');
  process.kill(processesIn(cwd).find(({ command }) => command.includes('scripted-ui.entry')).pid, 'SIGKILL');
  await terminal.shows('[exit 137]');
  expect(terminal.modes()).toBe('usable');
  expect(processesIn(cwd).filter(({ command }) => /sleep|scripted-ui/.test(command))).toEqual([]);
  expect(await history.ended('doomed')).toMatchObject({ error: { code: 'agent_crashed' } });
  await chimera(['undo'], { cwd });
  expect(has('a.txt')).toBe(true);
});

/** A prompt whose checks fail once the cue `go` is given, and then one that changes nothing. */
async function withPendingFailure() {
  const [{ cwd, history, open }, cue] = [project(), cues()];
  writeFiles(cwd, { Makefile: `test:\n\tuntil [ -e ${cue.path('go')} ]; do sleep 0.05; done; false\n` });
  const ui = await open(['--allow-write', cue.folder]);
  await ui.prompt('break it', 'touch b.txt');
  await ui.prompt('a question', 'true');
  await history.ended('a question');
  return { cwd, history, cue, ui };
}

test("at its exit, a sitting waits for an earlier prompt's checks, and prints their verdict", async () => {
  const { cwd, cue, ui } = await withPendingFailure();
  const exited = ui.exit();
  await expect
    .poll(() => processesIn(cwd).some(({ command }) => command.includes('scripted-ui')))
    .toBe(false);
  cue.give('go');
  expect((await exited).stderr).toContain('verdict: failed');
});

test('a closed terminal after its exit stops the checks, and their prompt stays a finished one', async () => {
  const { cwd, history, ui } = await withPendingFailure();
  const exited = ui.exit();
  await expect
    .poll(() => processesIn(cwd).some(({ command }) => command.includes('scripted-ui')))
    .toBe(false);
  // Unlike Ctrl-C, this counts even before Chimera has the terminal again.
  ui.child.kill('SIGHUP');
  expect((await exited).stderr).toContain('The checks were stopped.');
  expect(await history.ended('break it')).toMatchObject({
    stopped_reason: 'end_turn',
    verdict: { state: 'abstained' },
  });
});

test('V6: a failure that arrives after a later prompt still reaches the agent and the user, once', async () => {
  const { cwd, history, cue, ui } = await withPendingFailure();
  cue.give('go');
  await expect.poll(async () => (await ui.hook('FileChanged')).systemMessage).toContain('verdict: failed');
  expect(await ui.hook('FileChanged')).toEqual({});
  writeFiles(cwd, { 'a.txt': 'mine\n' });

  const { start } = await ui.prompt('go on', 'true');
  expect(start.systemMessage).toContain('verdict: failed');
  expect(start.hookSpecificOutput.additionalContext).toContain(
    "earlier turn, the project's checks (make test) failed",
  );
  expect((await ui.prompt('and on', 'touch c.txt')).start).toEqual({});

  await history.ended('and on');
  await chimera(['undo'], { cwd });
  expect((await ui.begin('after the undo')).systemMessage ?? '').not.toContain('verdict');
});

test("an option that would have no effect is refused, and the agent's own is sent behind --", async () => {
  const { cwd, env } = project();
  expect(await chimera(['claude', '--permissions', 'deny'], { cwd, env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('the agent asks you itself'),
  });
  expect((await chimera(['claude', '--resume'], { cwd, env })).stderr).toContain(
    "Put -- before claude's own",
  );
});
