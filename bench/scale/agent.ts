// An agent that says or does very much in one turn.
import { script, scriptedAgent, scriptedRun } from '../../test/support/scripted-agent.ts';
import { commandUsage, startMeasuredServer } from '../usage.ts';
import { type Case, commands, latestReceipt, PROSE, shellTurn } from './case.ts';

const agentTurn = (...steps: object[]) => ({
  provider: 'custom',
  provider_command: scriptedAgent(),
  message: script(...steps),
});

export const longOutput: Case = async function* (root, megabytes) {
  const steps = [{ times: megabytes * 100, steps: [{ say: PROSE, repeat: 100 }] }];
  yield ['`run`', await commandUsage(root, scriptedRun(steps))];
  yield* commands(root, 'show', 'show --json', 'log');
  yield ['`exec`', await shellTurn(root, `yes | head -c ${megabytes}000000`)];
  await using server = await startMeasuredServer(root);
  yield ['API, the turn', await server.usage('POST', 'turn', agentTurn(...steps))];
  yield ['API, its events again', await server.usage('GET', `turns/${latestReceipt(root).turn_id}/events`)];
};

export const manyCalls: Case = async function* (root, count) {
  const calls = {
    'reported edits': { edit: 'a.txt', content: PROSE },
    'permission requests': { ask: 'Edit a.txt', paths: ['a.txt'] },
    'served writes': { fsWrite: 'a.txt', content: PROSE },
  };
  for (const [work, step] of Object.entries(calls))
    yield [work, await commandUsage(root, scriptedRun([{ times: count, steps: [step] }]))];
};
