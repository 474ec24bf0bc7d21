// SOAK_TURNS sets the length and SOAK_SEED the dice. The server is killed only in the first half,
// so that the second half shows whether one process grows. It is measured while no turn runs.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { describeTree, tempRepository } from '../support/tree.ts';

const TURNS = Number(process.env.SOAK_TURNS ?? 80);
const SEED = process.env.SOAK_SEED ?? 'soak';
const KILLS = Math.max(2, Math.round(TURNS / 100));
const KEPT_KB = { perTurn: 0.5, noise: 250 };
/** Its pipes, its listener's thread and its private network. */
const DESCRIPTORS_AN_AGENT = 16;
const TAG = `soak-${process.pid}`;
const env = { NODE_OPTIONS: `--expose-gc --import=${join(import.meta.dirname, 'live-memory.entry.ts')}` };

function dice(name) {
  let throws = 0;
  return (sides) => hash('sha1', `${SEED} ${name} ${throws++}`, 'buffer').readUInt32BE() % sides;
}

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

const agentCount = () =>
  execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.startsWith(process.execPath) && line.includes(TAG)).length;

async function resources(child) {
  const { pid } = child;
  const answer = once(createInterface(child.stderr), 'line');
  child.kill('SIGUSR2');
  const live = JSON.parse((await answer)[0]);
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const field = (name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)[1]);
  const open = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return [];
    }
  });
  const watches = open.filter((target) => target.includes('inotify')).length;
  return {
    descriptors: open.length,
    watches,
    threads: field('Threads'),
    megabytes: Math.round(field('VmRSS') / 1024),
    ...live,
    agents: agentCount(),
  };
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

    /** Repeats a call that met a dead server. */
    async function surviving(call) {
      for (let attempt = 0; ; attempt++) {
        try {
          return await call();
        } catch (error) {
          if (error.code !== 'unreachable' || attempt === 1000) throw error;
          await sleep(50);
        }
      }
    }

    async function oneTurn(workspace, conversation, roll) {
      const fault = ['cancel', 'crash', 'slow reader'][roll(12)];
      const ending = { cancel: [{ hang: 'until cancel' }], crash: [{ crash: 1 }] }[fault] ?? [];
      const request = {
        workspace,
        session_id: conversation.id,
        provider_command: scriptedAgent({ tag: TAG }),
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

    async function disturb() {
      const roll = dice('kills');
      const reach = (turns) =>
        expect.poll(() => tally.turns, { timeout: 600_000 }).toBeGreaterThanOrEqual(turns);
      for (; tally.kills < KILLS; tally.kills++) {
        await reach(((tally.kills + 1) * TURNS) / 2 / (KILLS + 1));
        await sleep(roll(200));
        await server.stop('SIGKILL');
        server = await startServer(workspaces[0], { port, env });
      }
    }

    const users = workspaces.map((workspace, index) => ({
      workspace,
      roll: dice(index),
      conversations: [{}, {}],
    }));
    const workUntil = (share) => Promise.all(users.map((user) => work(user, share * TURNS)));
    await Promise.all([disturb(), workUntil(0.5)]);
    for (const share of [0.6, 0.7, 0.8, 0.9, 1]) {
      await workUntil(share);
      samples.push({ turns: tally.turns, ...(await resources(server.child)) });
    }
    const sessions = await client.sessions();
    const turns = (await Promise.all(sessions.map(({ id }) => client.session(id)))).flatMap(
      (session) => session.turns,
    );
    console.log(JSON.stringify({ ...tally, conversations: sessions.length, samples }));
    expect(turns.filter(({ receipt }) => !receipt)).toEqual([]);
    expect(turns).toHaveLength(tally.turns);
    expect(Object.keys(tally.stopped)).toEqual(expect.arrayContaining(['end_turn', 'cancelled', 'error']));

    const [first, last] = [samples[0], samples.at(-1)];
    expect(last.agents).toBeLessThanOrEqual(4);
    // The write log of each live agent has one.
    expect(last.watches).toBeLessThanOrEqual(last.agents);
    expect(last.threads).toBeLessThanOrEqual(first.threads + 4);
    const ofNewAgents = DESCRIPTORS_AN_AGENT * Math.max(0, last.agents - first.agents);
    expect(last.descriptors).toBeLessThanOrEqual(first.descriptors + ofNewAgents + 20);
    expect(last.megabytes).toBeLessThanOrEqual(first.megabytes + 30);
    expect(last.buffersKb).toBeLessThanOrEqual(12_000);
    // A leak shows between every two samples, and a module that loads late or a table that doubles in only some.
    const excess = samples.slice(1).map(({ heapKb, turns }, index) => {
      const earlier = samples[index];
      return heapKb - earlier.heapKb - KEPT_KB.perTurn * (turns - earlier.turns);
    });
    expect(excess.sort((a, b) => a - b)[1]).toBeLessThanOrEqual(KEPT_KB.noise);
    await server.stop();
    expect(agentCount()).toBe(0);
  },
  300_000 + TURNS * 3000,
);
