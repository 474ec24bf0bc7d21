import { expect, test, vi } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { processesIn } from '../support/processes-in.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { writeFiles } from '../support/tree.ts';
import { converse } from './conversation.ts';

const isAlive = ({ workspace }) => processesIn(workspace).length > 0;

/** Conversations of one process, each in its own workspace. */
function five() {
  const first = converse();
  return [first, ...Array.from({ length: 4 }, () => converse({ app: first.app }))];
}

test('a conversation keeps its child, and what the child started', async () => {
  const chat = converse();
  const first = await chat.inspect();
  await chat.turn([{ spawn: 'sleep 600' }]);
  expect((await chat.inspect()).instance).toBe(first.instance);
  await expect.poll(() => JSON.stringify(processesIn(chat.workspace))).toContain('sleep 600');
  await chat.app.deleteSession(chat.setup.session_id);
  expect(isAlive(chat)).toBe(false);
});

test('the idle child used longest ago makes room for a fifth', async () => {
  const chats = five();
  for (const index of [0, 1, 2, 3, 0, 4]) await chats[index].turn('hi');
  expect(chats.map(isAlive)).toEqual([true, false, true, true, true]);
  expect((await chats[1].inspect()).methods).toContain('session/load');
  expect(chats.map(isAlive)).toEqual([true, true, false, true, true]);
});

test('no child is evicted in mid-turn: a fifth turn waits, says so, and can be cancelled', async () => {
  const [fifth, ...busy] = five();
  const running = await Promise.all(busy.map((chat) => chat.start([{ say: 'busy' }, { waitFor: 'go' }])));
  await Promise.all(running.map(({ until }) => until('token')));

  const givenUp = await fifth.start('never sent');
  await givenUp.until('notice');
  fifth.app.cancel(givenUp.turnId);
  expect((await givenUp.receipt).stopped_reason).toBe('cancelled');

  const waiting = await fifth.start([{ say: 'at last' }]);
  expect((await waiting.until('notice')).code).toBe('waiting_for_agent');
  expect(isAlive(fifth)).toBe(false);
  writeFiles(busy[2].workspace, { go: '' });
  expect((await waiting.receipt).answer).toBe('at last');
  expect((await running[2].receipt).stopped_reason).toBe('end_turn');
  expect(busy.map(isAlive)).toEqual([true, true, false, true]);
});

test('a child that is idle for an hour is closed', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  const chat = converse();
  await chat.turn('hi');
  const [anHourPasses] = timers.mock.calls.findLast(([, ms]) => ms === 3_600_000);
  timers.mockRestore();
  expect(isAlive(chat)).toBe(true);
  anHourPasses();
  await expect.poll(() => isAlive(chat)).toBe(false);
});

test('a turn that asks for another sandbox or environment gets a new child, with the same session', async () => {
  vi.stubEnv('DEPLOY_TOKEN', 'a-secret-value');
  const chat = converse();
  const turns = [
    await chat.inspect(),
    await chat.inspect({ pass_env: ['DEPLOY_TOKEN'] }),
    await chat.inspect({ sandbox: 'off' }),
  ];
  vi.unstubAllEnvs();
  expect(turns.map(({ env }) => 'DEPLOY_TOKEN' in env)).toEqual([false, true, false]);
  expect(turns.map(({ receipt }) => receipt.sandbox.active)).toEqual([true, true, false]);
  expect(new Set(turns.map(({ instance }) => instance)).size).toBe(3);
  expect(new Set(turns.map(({ session }) => session)).size).toBe(1);
});

test('a new child takes up the mode and the model where the conversation stood', async () => {
  const chat = converse();
  await chat.turn([{ crash: 1 }], { mode: 'plan', model: 'large' });
  expect(await chat.inspect()).toMatchObject({ mode: 'plan', model: 'large' });
});

test('a child that died while idle is replaced', async () => {
  const chat = converse();
  await chat.turn([{ late: [{ waitFor: 'go' }, { crash: 1 }] }]);
  writeFiles(chat.workspace, { go: '' });
  await expect.poll(() => isAlive(chat)).toBe(false);
  expect((await chat.turn('again')).answer).toBe('again');
});

test('A8: a conversation that another process advanced is loaded, and no message appears twice', async () => {
  const chat = converse();
  const first = await chat.inspect();
  const elsewhere = await chimeraJson(scriptedRun([{ say: 'second' }], '--continue'), {
    cwd: chat.workspace,
  });
  expect(elsewhere.json).toMatchObject({
    answer: 'second',
    session_id: chat.setup.session_id,
    tainted: null,
  });
  const third = await chat.inspect();
  expect(third.instance).not.toBe(first.instance);
  expect(third).toMatchObject({
    session: first.session,
    methods: ['initialize', 'session/load', 'session/prompt'],
  });
  expect([third.prompt.length, third.receipt.shown('tool'), third.receipt.shown('notice')]).toEqual([
    1,
    [],
    [],
  ]);
});

test.for([{ bare: true }, { loadFails: true }, { onLoad: [{ crash: 1 }] }])(
  'lost context is said, and a digest stands in: %o',
  async (agent) => {
    const chat = converse({ agent });
    await chat.turn([{ say: 'The password is swordfish.' }, { crash: 1 }]);
    const receipt = await chat.turn('What was it?');
    expect(receipt.shown('notice')).toMatchObject([{ code: 'context_lost' }]);
    expect(receipt.answer).toMatch(/swordfish[^]*What was it\?$/);
    expect((await chat.turn('Thanks')).answer).toBe('Thanks');
  },
);
