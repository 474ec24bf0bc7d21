// One workspace, in which two terminal UIs, an HTTP client, two tasks and a person all work at once.
import { globSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { processesIn } from '../support/processes-in.ts';
import { script } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { tempFolder } from '../support/tree.ts';
import { installScriptedUi, startScriptedUi } from '../terminals/scripted-ui.ts';
import { expectLevelHandles, MEASURED, resources } from './resources.ts';
import { AGENT_LINES, createSecondWriter, isOwn, SHARED } from './second-writer.ts';
import { agentCount, dice, killInFirstHalf, SAMPLED_AT, SOAK_AGENT, surviving, TURNS } from './support.ts';

const KILLS = Math.max(3, Math.round(TURNS / 50));
/** A shorter run ends while each process still loads and compiles code, which looks like a leak. */
const WARM_AFTER = 1000;
const wait = 300;

function randomCommand(roll, locked) {
  const file = () => `agent/${roll(8)}.txt`;
  const text = `agent-${roll(1e9)}`;
  const kinds = [
    () => `echo ${text} > ${file()}`,
    () => `echo ${text} >> ${file()}`,
    () => `rm -f ${file()}; mv ${file()} ${file()}`,
    () => locked(`sed -i ${AGENT_LINES[roll(3)]}s/.*/${text}/ ${SHARED[roll(3)]}`),
    () => locked(`sed -i ${AGENT_LINES[roll(3)]}s/.*/${text}/ ${SHARED[roll(3)]}`),
    () => locked(`echo ${text} >> ${file()}; git add agent; git commit -m ${text} agent`),
  ];
  const commands = Array.from({ length: 1 + roll(3) }, () => kinds[roll(kinds.length)]());
  return `mkdir -p agent; ${commands.join('; ')}; true`;
}

/** The caches fill and empty as the person's git packs, so one sample says little. A leak lifts both of the last two. */
const growth = (samples, size) =>
  Math.min(...samples.slice(-2).map(size)) - Math.max(...samples.slice(0, 2).map(size));

test(
  `${TURNS} turns from terminals, tasks and HTTP, with undos and kills, lose nothing of a second writer's`,
  async () => {
    const person = createSecondWriter();
    const { workspace } = person;
    let server = await startServer(workspace, { env: MEASURED });
    const { client, port } = server;
    const tally = { turns: 0, kills: 0, outcomes: {} };
    const count = (outcome) => (tally.outcomes[outcome] = (tally.outcomes[outcome] ?? 0) + 1);
    const env = { ...installScriptedUi(tempFolder()), ...MEASURED };

    async function openUi() {
      const args = ['--no-verify', '--wait', String(wait), '--allow-write', person.lock];
      const ui = await startScriptedUi({ cwd: workspace, env, args });
      onTestFinished(() => void ui.child.kill());
      ui.child.stdin.on('error', () => {});
      await ui.hook('SessionStart');
      return ui;
    }
    const uis = [await openUi(), await openUi()];

    const terminal = (index) => async (roll) => {
      const ui = uis[index];
      try {
        const { start } = await ui.prompt('work', randomCommand(roll, person.locked));
        expect(start.decision).toBeUndefined();
        count('terminal turn');
        if (roll(2)) return;
        const answer = await ui.command('undo', roll(2) ? '--on-conflict keep' : '');
        count(answer.startsWith('Undone') ? 'undo' : 'undo that kept something');
      } catch (error) {
        if (!ui.child.killed) throw error;
        uis[index] = await openUi();
      }
    };

    async function finish(start) {
      const { turn_id } = await surviving(start);
      await Array.fromAsync(client.eventBatches(turn_id));
      return surviving(() => client.receipt(turn_id));
    }
    async function sometimesUndo({ revert_token }, roll) {
      if (roll(2)) return;
      for (const move of roll(3) ? ['undo'] : ['undo', 'redo']) {
        const on_conflict = roll(2) ? 'keep' : 'abort';
        const { ok } = await whenFree(() => client[move](revert_token, { on_conflict }));
        count(ok ? move : `${move} that kept something`);
        if (!ok) return;
      }
    }
    /** An undo waits only so long for the workspace. */
    const whenFree = (call) =>
      surviving(call).catch((error) =>
        error.code === 'workspace_busy' ? whenFree(call) : Promise.reject(error),
      );
    const options = { workspace, wait, allow_write: [person.lock] };
    function agentTurn(roll, more) {
      const steps = [{ shell: randomCommand(roll, person.locked) }, ...(roll(20) ? [] : [{ crash: 1 }])];
      const turn = {
        message: script(...steps),
        provider_command: SOAK_AGENT,
        verify: roll(4) === 0 && 'true',
      };
      return finish(() => client.startTurn({ ...options, ...turn, ...more }));
    }

    let session_id;
    async function http(roll) {
      const receipt = await agentTurn(roll, { session_id });
      session_id = receipt.session_id;
      count('HTTP turn');
      await sometimesUndo(receipt, roll);
    }

    function tasks(prefix) {
      let [number, conversation] = [0, undefined];
      return async (roll) => {
        const task = `${prefix}-${number}`;
        conversation = (await agentTurn(roll, { task, session_id: conversation })).session_id;
        count('task turn');
        if (roll(3)) return;
        const merge = { workspace, wait, verify: false, on_conflict: 'keep' };
        const receipt = await finish(() => client.tasks.apply(task, merge)).catch((error) => {
          if (error.code !== 'nothing_to_apply') throw error;
        });
        if (receipt) {
          count('task applied');
          await sometimesUndo(receipt, roll);
        }
        await whenFree(() => client.tasks.drop(task, { workspace, force: true }));
        [number, conversation] = [number + 1, undefined];
      };
    }

    const users = [terminal(0), terminal(1), http, tasks('a'), tasks('b')].map((act, index) => ({
      act,
      roll: dice(index),
    }));
    async function workUntil(share) {
      const goesOn = () => tally.turns < share * TURNS;
      let working = users.length;
      await Promise.all([
        person.workWhile(() => working > 0),
        ...users.map(async ({ act, roll }) => {
          try {
            for (; goesOn(); tally.turns++) await act(roll).then(() => sleep(roll(100)));
          } finally {
            working--;
          }
        }),
      ]);
      person.expectNothingLost();
    }
    async function kill(number) {
      if (number % 3 > 0) return void uis[(number % 3) - 1].child.kill('SIGKILL');
      await server.stop('SIGKILL');
      server = await startServer(workspace, { port, env: MEASURED });
    }

    await Promise.all([killInFirstHalf(tally, KILLS, kill), workUntil(0.5)]);
    for (const [index, ui] of uis.entries()) if (ui.child.killed) uis[index] = await openUi();
    const samples = { server: [], terminal: [] };
    for (const share of SAMPLED_AT) {
      await workUntil(share);
      await expect.poll(() => client.status(workspace)).toEqual([]);
      const { turns } = tally;
      samples.server.push({ turns, agents: agentCount(), ...(await resources(server.child)) });
      samples.terminal.push({ turns, agents: 1, ...(await resources(uis[0].child)) });
    }
    for (const ui of uis) expect(await ui.exit()).toMatchObject({ code: 0 });

    const receipts = await client.log({ workspace, limit: 2 * TURNS });
    const misattributed = receipts.flatMap(({ changes }) =>
      changes.filter(({ path, by }) => isOwn(path) && by !== 'unknown'),
    );
    console.log(JSON.stringify({ ...tally, person: person.tally, receipts: receipts.length, samples }));
    expect(misattributed).toEqual([]);
    const everything = await client.undo(receipts.at(-1).revert_token, {
      and_later: true,
      on_conflict: 'keep',
    });
    expect(everything.failed).toEqual([]);
    person.expectNothingLost();
    expect(globSync(['**/.chimera-*', '**/*.saved-*'], { cwd: workspace })).toEqual([]);

    expect(Object.keys(tally.outcomes)).toEqual(
      expect.arrayContaining(['terminal turn', 'HTTP turn', 'task turn', 'task applied', 'undo']),
    );
    expect(Math.min(person.tally.commits, person.tally.pulls)).toBeGreaterThan(0);
    for (const ofProcess of Object.values(samples)) {
      expectLevelHandles(ofProcess);
      if (TURNS < WARM_AFTER) continue;
      expect(growth(ofProcess, ({ heapKb, buffersKb }) => heapKb + buffersKb)).toBeLessThanOrEqual(8000);
      expect(growth(ofProcess, ({ megabytes }) => megabytes)).toBeLessThanOrEqual(30);
    }
    await server.stop();
    await expect.poll(() => processesIn(process.env.TEST_ROOT)).toEqual([]);
  },
  300_000 + TURNS * 3000,
);
