import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { DATABASE, EVERY_FIELD, EVERY_VALUE, questionStep } from '../support/questions.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { inTerminal } from '../support/terminal.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';
import { converse } from './conversation.ts';

const whichDatabase = questionStep('Which database?', { database: DATABASE }, ['database']);

test("Claude Code's question tool is answered over HTTP, and declined openly with nobody there", async () => {
  await using lab = await startAgentLab();
  const cwd = tempRepository({ 'a.txt': '' });
  const options = ['Postgres', 'SQLite'].map((label) => ({ label, description: `Use ${label}` }));
  const questions = [{ question: 'Which database?', header: 'Database', multiSelect: false, options }];
  const ask = () => lab.script('claude', [{ tool: 'AskUserQuestion', input: { questions } }]);
  const toolResult = () =>
    lab
      .requests('claude')
      .at(-1)
      .messages.findLast(({ role }) => role === 'tool').content;

  ask();
  const { api } = await lab.serve(cwd);
  const started = await api('/api/code/turns', { provider: 'claude', message: 'Set it up', questions: true });
  const { turn_id, session_id } = await started.json();
  const status = async () => (await (await api(`/api/code/sessions/${session_id}`)).json()).status;
  await expect.poll(status).toBe('waiting');
  const reply = (values) => api(`/api/code/turns/${turn_id}/questions/1`, { values });
  expect((await reply({ question_0: 'Oracle' })).status).toBe(400);
  expect((await reply({ question_0: 'SQLite' })).status).toBe(204);
  await expect.poll(status).toBe('idle');
  expect(toolResult()).toContain('"Which database?"="SQLite"');
  expect((await reply(null)).status).toBe(404);

  ask();
  const { stdout, code } = await lab.chimera(['run', '--agent', 'claude', 'Set it up'], { cwd });
  expect(stdout).toMatch(
    /The agent asked: Which database\?\s+Database \(Postgres \/ SQLite\)\s+Nobody was there/,
  );
  expect(stdout).toMatch(/Done\.[^]*Unanswered/);
  expect([code, toolResult()]).toEqual([0, expect.not.stringContaining('="')]);
});

test('a program that answers only permission requests is not left waiting on a question', async () => {
  const { answer, questions } = await converse({ interactive: true }).turn([whichDatabase]);
  expect(JSON.parse(answer).result).toEqual({ action: 'decline' });
  expect(questions).toMatchObject([{ status: 'declined', reason: 'Nobody was there to answer it.' }]);
});

test('an answer must fit its question, and a cancel closes the question', async () => {
  const { app, start } = converse({ questions: true });
  const { turnId, until, receipt } = await start([questionStep('Set it up', EVERY_FIELD, ['database'])]);
  await until('question');
  for (const change of [
    { database: undefined },
    { extras: ['Other'] },
    { port: 80 },
    { port: '5000' },
    { more: 'x' },
  ])
    expect(() => app.reply(turnId, '1', { ...EVERY_VALUE, ...change })).toThrow(
      `at "${Object.keys(change)}"`,
    );
  app.cancel(turnId);
  expect((await receipt).questions).toMatchObject([{ status: 'declined', reason: 'The turn ended first.' }]);
});

test('a question that cannot be shown is declined, with the reason', async () => {
  const { questions } = await converse({ questions: true }).turn([
    {
      request: 'elicitation/create',
      params: { mode: 'url', message: 'Log in', elicitationId: 'a', url: 'https://a.test' },
    },
    questionStep('Draw it', { sketch: { type: 'drawing' } }, ['sketch']),
    questionStep('word '.repeat(20_000), {}),
  ]);
  const unknown = 'Chimera cannot show this kind of question.';
  expect(questions.map(({ reason }) => reason)).toEqual([unknown, unknown, 'It is too long to show.']);
});

test('the terminal asks field by field, again after an answer that does not fit, and Ctrl-D declines', async () => {
  const steps = script(questionStep('Set it up', EVERY_FIELD, ['database']), whichDatabase);
  const terminal = inTerminal(['run', '--agent-command', scriptedAgent(), steps], { cwd: tempFolder() });
  await terminal.shows(/1\. Postgres {2}A server\n {2}2\. SQLite {2}One file\nIts number:$/);
  for (const [line, next] of [
    ['7', /number: 7\nIts number:$/],
    ['2', /Their numbers \(Enter skips\):$/],
    ['1, 3', /Text \(Enter skips\):$/],
    ['shop', /A whole number \(at least 1024, Enter skips\):$/],
    ['5000', /y or n \(Enter skips\):$/],
    ['n', /\n\? Which database\?[^]*Its number:$/],
  ]) {
    terminal.type(line);
    await terminal.shows(next);
  }
  terminal.press('C-d');
  await terminal.shows('[exit 0]');
  expect(terminal.screen()).toContain(JSON.stringify({ action: 'accept', content: EVERY_VALUE }));
  expect(terminal.screen()).toContain('{"action":"decline"}');
});
