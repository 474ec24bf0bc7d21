import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { tempFolder } from '../support/tree.ts';

// The limits are minutes. Behind a winner, any silence is now too long.
vi.mock('../../src/tasks/race/silence.ts', async (original) => ({
  ...(await original()),
  silenceLimitMs: (winnerMs) => (winnerMs === null ? Infinity : 1),
}));

const custom = (...script) => ({ provider: 'custom', provider_command: scriptedAgent({ script }) });

test('an attempt that hangs is stopped once another has won, and one that waits for an answer is not', async () => {
  const app = createApp({ workspace: tempFolder({ 'a.txt': '' }) });
  onTestFinished(() => app.close());
  const races = await app.races();
  const gate = `${tempFolder()}/open`;
  const agents = [
    custom({ hang: 'until cancel' }),
    custom({ ask: 'May I?' }),
    custom({ waitFor: gate }, { write: 'a.txt', content: 'won' }),
  ];
  const { race_id } = await races.start({
    message: 'go',
    agents,
    permissions: 'ask',
    sandbox: 'off',
    verify: 'true',
  });

  let race;
  for await (race of races.follow(race_id)) {
    if (race.waiting) writeFileSync(gate, '');
    if (race.lanes[0].status !== 'done' || race.status !== 'running') continue;
    await races.cancel(race_id);
  }
  expect(race.lanes.map(({ error }) => error?.code)).toEqual(['attempt_silent', undefined, undefined]);
  expect(race).toMatchObject({ status: 'cancelled', winner: race.lanes[2].turn_id });
});
