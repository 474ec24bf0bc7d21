import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { chimera } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { inTerminal } from '../support/terminal.ts';
import { describeTree, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { converse } from './conversation.ts';

const FORKS = ['claude', 'codex'];
const files = (folder) => readdirSync(folder).filter((name) => name !== '.git');

test.for([...FORKS, 'gemini'])(
  '%s: after `run --edit`, its model knows the earlier turns and none of the replaced ones',
  async (agent) => {
    await using lab = await startAgentLab();
    const cwd = tempRepository({ 'a.txt': '' });
    async function run(word, ...flags) {
      lab.script(agent, [{ write: `${word}.txt`, content: 'x\n' }, { say: `Noted ${word}.` }]);
      const { json } = await lab.chimeraJson(['run', '--agent', agent, ...flags, `The word is ${word}`], {
        cwd,
      });
      expect(json.error).toBe(null);
      return { ...json, sent: JSON.stringify(lab.requests(agent).at(-1).messages) };
    }
    const first = await run('heron');
    const second = await run('walrus', '--continue');
    const edited = await run('otter', '--edit', second.turn_id.slice(0, 8));
    expect(edited).toMatchObject({ session_id: first.session_id, replaces: second.turn_id, usd: first.usd });
    expect(files(cwd)).toEqual(['a.txt', 'heron.txt', 'otter.txt']);
    expect(edited.sent).toMatch(/The word is heron[^]*Noted heron[^]*The word is otter/);
    expect(edited.sent).not.toContain('walrus');
    expect(edited.sent.includes('chimera-context')).toBe(!FORKS.includes(agent));
    if (agent !== 'claude') return;

    // The same place can be forked again.
    const again = await run('lynx', '--edit', edited.turn_id);
    expect(again.sent).toMatch(/Noted heron[^]*The word is lynx/);
    expect(again.sent).not.toMatch(/walrus|otter|chimera-context/);
  },
);

test("an edit undoes its conversation's later turns and no other work, and the replaced turns stay reachable", async () => {
  const { app, turn, inspect, workspace, setup } = converse();
  await turn([{ edit: 'kept.txt' }]);
  const replaced = [await turn([{ edit: 'b.txt', content: 'b\n' }])];
  const conversation = setup.session_id;
  await turn([{ edit: 'other.txt' }], { session_id: undefined });
  writeFiles(workspace, { 'mine.txt': '' });
  // Another agent takes part, and must forget too.
  const other = { provider_command: scriptedAgent({ tag: 'other' }) };
  replaced.push(await turn([{ edit: 'c.txt' }], { ...other, session_id: conversation }));

  const { receipt, prompt } = await inspect({ replaces: replaced[0].turn_id });
  expect(files(workspace)).toEqual(['a.txt', 'kept.txt', 'mine.txt', 'other.txt']);
  for (const told of [prompt, (await inspect(other)).prompt]) {
    expect(told[0].text).toContain('kept.txt (added)');
    expect(told[0].text).not.toMatch(/[bc]\.txt/);
  }
  for (const { turn_id } of replaced)
    expect(await app.receipt(turn_id)).toMatchObject({ replaced_by: receipt.turn_id, undone: true });
  await expect(turn([], { replaces: replaced[1].turn_id })).rejects.toMatchObject({ code: 'turn_replaced' });
  await app.redo(replaced[0].turn_id);
  expect(files(workspace)).toContain('b.txt');
});

test('a conflict or a bad attachment changes nothing, and with `keep` the edit goes through', async () => {
  const { app, turn, workspace, setup } = converse();
  const first = await turn([{ edit: 'a.txt', content: 'two\n' }]);
  await turn([{ edit: 'b.txt' }]);
  const edit = (more) => turn('Hello again', { replaces: first.turn_id, ...more });
  const state = async () => [describeTree(workspace), await app.session(setup.session_id)];
  const attachments = [{ type: 'file', path: 'missing.txt' }];
  let before = await state();
  await expect(edit({ attachments })).rejects.toThrow('missing.txt');
  expect(await state()).toEqual(before);

  writeFiles(workspace, { 'a.txt': 'mine\n' });
  before = await state();
  await expect(edit()).rejects.toMatchObject({ code: 'edit_conflict', kind: 'incomplete' });
  expect(await state()).toEqual(before);

  const { answer, shown } = await edit({ on_conflict: 'keep' });
  expect([answer, shown('notice')]).toMatchObject([
    'Hello again',
    [{ message: expect.stringContaining('a.txt') }],
  ]);
  expect([files(workspace), (await app.session(setup.session_id)).title]).toEqual([['a.txt'], 'Hello again']);
});

test('an agent whose fork fails goes on from a digest, and says so', async () => {
  const { turn, inspect } = converse();
  const cursor = { update: { sessionUpdate: 'cursor_update', cursorId: 'end', capabilities: { fork: {} } } };
  await turn([{ say: 'heron' }, cursor]);
  const { receipt, methods, prompt } = await inspect({ replaces: (await turn('walrus')).turn_id });
  expect(methods.slice(0, 3)).toEqual(['initialize', 'session/fork', 'session/new']);
  expect([/heron/.test(prompt[0].text), /walrus/.test(prompt[0].text)]).toEqual([true, false]);
  expect(receipt.shown('notice')).toMatchObject([{ code: 'context_lost' }]);
});

test('chat: /edit brings the message back to be changed, and Ctrl-C leaves the turn alone', async () => {
  const cwd = tempFolder();
  const terminal = inTerminal(['chat', '--agent-command', scriptedAgent()], { cwd });
  const ready = (receipts) => terminal.shows(new RegExp(`(Receipt[^]*){${receipts}}\\n›$`));
  await ready(0);
  terminal.type(script({ edit: 'a.txt' }));
  await ready(1);
  terminal.type('/edit');
  await terminal.shows(/Undoes[^]*\nedit › script: .*a\.txt"\}\]$/);
  terminal.press('C-c');
  await ready(1);
  terminal.type('Only talk');
  await ready(2);
  expect(files(cwd)).toEqual(['a.txt']);

  terminal.type(`/edit ${/Receipt (\w+)/.exec(terminal.screen())[1]}`);
  await terminal.shows(/Only talk\n+edit › script: .*a\.txt"\}\]$/);
  terminal.press('Left', 'Left', 'Left');
  terminal.type('.new');
  await ready(3);
  expect(files(cwd)).toEqual(['a.txt.new']);
  terminal.press('C-d');
  await terminal.shows('[exit 0]');
});

test('chat from a pipe stops at an /edit that fails, so that its message does not run as a new one', async () => {
  const cwd = tempFolder();
  const input = `/edit nothing\n${script({ edit: 'a.txt' })}\n`;
  const { code } = await chimera(['chat', '--agent-command', scriptedAgent()], { cwd, input });
  expect([code, files(cwd)]).toEqual([2, []]);
});
