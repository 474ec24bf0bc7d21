// One server with four quiet workspaces, in which every undo can be checked byte for byte.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { script } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { describeTree, tempRepository } from '../support/tree.ts';
import { expectLevelHandles, expectLevelMemory, MEASURED as env, resources } from './resources.ts';
import { agentCount, dice, killInFirstHalf, SAMPLED_AT, SOAK_AGENT, surviving, TURNS } from './support.ts';

const KILLS = Math.max(2, Math.round(TURNS / 100));

function randomSteps(roll) {
  const file = () => `dir${roll(3)}/file${roll(6)}.txt`;
  const content = () => `${roll(1e9)}\n`.repeat(1 + roll(50));
  const kinds = [
    () => ({ edit: file(), content: content() }),
    () => ({ fsWrite: file(), content: content() }),
    () => ({ write: file(), content: content() }),
    () => ({ shell: `rm -f ${file()}; mv ${file()} ${file()}; chmod +x ${file()}; true` }),
    () => ({ times: roll(200), steps: [{ say: 'word ', repeat: 100 }] }),
  ];
  return Array.from({ length: 1 + roll(4) }, () => kinds[roll(kinds.length)]());
}

test(
  `${TURNS} turns with cancels, crashes, kills and slow readers: all have receipts, and every undo is exact`,
  async () => {
    const workspaces = [0, 1, 2, 3].map(() =>
      tempRepository({ 'dir0/file0.txt': 'start\n', 'dir1/file1.txt': 'start\n' }),
    );
    let server = await startServer(workspaces[0], { env });
    const { client, port } = server;
    const tally = { turns: 0, kills: 0, undos: 0, stopped: {} };
    const samples = [];
    const knownTurns = new Set();

    async function oneTurn(workspace, conversation, roll) {
      const fault = ['cancel', 'crash', 'slow reader'][roll(12)];
      const ending = { cancel: [{ hang: 'until cancel' }], crash: [{ crash: 1 }] }[fault] ?? [];
      const request = {
        workspace,
        session_id: conversation.id,
        provider_command: SOAK_AGENT,
        verify: roll(4) === 0 && 'true',
        wait: 300,
      };
      const [message, delay] = [script(...randomSteps(roll), ...ending), roll(150)];
      const { turn_id, session_id } = await surviving(() => client.startTurn({ ...request, message }));
      conversation.id = session_id;
      if (fault === 'cancel') await sleep(delay).then(() => surviving(() => client.cancel(turn_id)));
      const ids = [];
      for await (const batch of client.eventBatches(turn_id)) {
        ids.push(...batch.map(({ id }) => id));
        if (fault === 'slow reader') await sleep(delay);
      }
      expect(ids).toEqual(ids.map((_, index) => index + 1));
    }

    async function work({ workspace, roll, conversations }, untilTurns) {
      while (tally.turns < untilTurns) {
        const before = describeTree(workspace);
        const speakers = roll(5) === 0 ? conversations : [conversations[Math.floor(tally.turns / 40) % 2]];
        await Promise.all(speakers.map((conversation) => oneTurn(workspace, conversation, roll)));

        // A kill can take a turn's id with it, so the log says which turns there were.
        const fresh = (await surviving(() => client.log({ workspace, limit: 10 }))).filter(
          ({ turn_id }) => !knownTurns.has(turn_id),
        );
        expect(fresh.length).toBeGreaterThanOrEqual(speakers.length);
        for (const { turn_id, stopped_reason } of fresh) {
          knownTurns.add(turn_id);
          tally.stopped[stopped_reason] = (tally.stopped[stopped_reason] ?? 0) + 1;
        }
        tally.turns += fresh.length;
        if (roll(3) > 0) {
          const result = await surviving(() =>
            client.undo(fresh.at(-1).revert_token, { all: true, and_later: true }),
          );
          expect(result).toMatchObject({ ok: true });
          expect(describeTree(workspace)).toEqual(before);
          tally.undos++;
        }
      }
    }

    async function kill() {
      await server.stop('SIGKILL');
      server = await startServer(workspaces[0], { port, env });
    }

    const users = workspaces.map((workspace, index) => ({
      workspace,
      roll: dice(index),
      conversations: [{}, {}],
    }));
    const workUntil = (share) => Promise.all(users.map((user) => work(user, share * TURNS)));
    await Promise.all([killInFirstHalf(tally, KILLS, kill), workUntil(0.5)]);
    for (const share of SAMPLED_AT) {
      await workUntil(share);
      samples.push({ turns: tally.turns, agents: agentCount(), ...(await resources(server.child)) });
    }
    const sessions = await client.sessions();
    const turns = (await Promise.all(sessions.map(({ id }) => client.session(id)))).flatMap(
      (session) => session.turns,
    );
    console.log(JSON.stringify({ ...tally, conversations: sessions.length, samples }));
    expect(turns.filter(({ receipt }) => !receipt)).toEqual([]);
    expect(turns).toHaveLength(tally.turns);
    expect(Object.keys(tally.stopped)).toEqual(expect.arrayContaining(['end_turn', 'cancelled', 'error']));

    expect(samples.at(-1).agents).toBeLessThanOrEqual(4);
    expectLevelHandles(samples);
    expectLevelMemory(samples);
    await server.stop();
    expect(agentCount()).toBe(0);
  },
  300_000 + TURNS * 3000,
);
