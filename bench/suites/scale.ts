// Time and peak memory at a large size and at ten times it. SCALE=turns,output runs only those cases.
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Store } from '../../src/store/store.ts';
import { turnsIn } from '../../src/turns/queries/find-turn.ts';
import { newId } from '../../src/turns/plan.ts';
import type { TurnState } from '../../src/turns/turn-state.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { script, scriptedAgent, scriptedRun } from '../../test/support/scripted-agent.ts';
import { formatMs, type Row } from '../measure.ts';
import { commandUsage, startMeasuredServer, type Usage } from '../usage.ts';

type Case = (root: string, size: number) => AsyncGenerator<[work: string, usage: Usage]>;

const NPM = join(process.execPath, '../../lib/node_modules/npm');
const PROSE = 'The parser now reads the header first, and the tests for it pass. '.padEnd(99, 'x') + '\n';
const agentTurn = (...steps: object[]) => ({
  provider: 'custom',
  provider_command: scriptedAgent(),
  message: script(...steps),
});

async function* commands(root: string, ...lines: string[]): ReturnType<Case> {
  for (const line of lines) yield [`\`${line}\``, await commandUsage(root, line.split(' '))];
}

const shellTurn = (root: string, line: string) => commandUsage(root, ['exec', '--', 'sh', '-c', line]);

function latestReceipt(root: string) {
  const store = new Store();
  const [{ seq }] = turnsIn(store, root, { limit: 1 });
  const receipt = store.turns.receipt(seq);
  store.close();
  return receipt;
}

/** Stores the first turn again and again, each time pinned and with an answer of 2 kB. */
function repeatTurn(root: string, count: number, sessionFor: (first: string) => string) {
  const store = new Store();
  const [{ seq, checkout_id }] = turnsIn(store, root);
  const operations = store.operations.ofTurn(seq);
  const [first, state] = [store.turns.receipt(seq), store.turns.state<TurnState>(seq)];
  const events = store.events.batch(seq, 0);
  const session = store.sessions.get(first.session_id)!;
  store.transaction(() => {
    for (let made = 1; made < count; made++) {
      const ids = { turn_id: newId(), session_id: sessionFor(first.session_id), revert_token: newId() };
      const receipt = { ...first, ...ids };
      store.sessions.enter(checkout_id, { ...session, id: ids.session_id });
      const row = store.turns.insert(checkout_id, receipt, state);
      for (const { kind, before, after } of operations)
        store.operations.append(checkout_id, row.seq, { kind, before, after });
      store.events.append(row.seq, events);
      store.turns.finish(row.seq, receipt);
      openSnapshots(root).pin(row.id, [state.before, operations[0].after]);
    }
  });
  store.close();
}

const history = (sessionFor: (first: string) => string): Case =>
  async function* (root, count) {
    const steps = [
      { edit: 'a.txt', content: 'a' },
      { say: PROSE, repeat: 20 },
    ];
    await commandUsage(root, scriptedRun(steps));
    repeatTurn(root, count, sessionFor);
    const { session_id } = latestReceipt(root);
    yield* commands(root, 'log', 'log --json', 'show', 'undo', 'doctor');
    yield ['`run --continue`', await commandUsage(root, scriptedRun(steps, '--continue'))];
    yield* commands(root, 'gc');
    await using server = await startMeasuredServer(root);
    yield ['API, list conversations', await server.usage('GET', 'sessions')];
    yield ['API, search', await server.usage('GET', 'sessions?search=absent')];
    yield ['API, one conversation', await server.usage('GET', `sessions/${session_id}`)];
    yield ['API, delete it', await server.usage('DELETE', `sessions/${session_id}`)];
  };

const manyChanges = (perFolder: number): Case =>
  async function* (root, count) {
    for (let file = 0; file < count; file++) {
      const folder = join(root, `part-${Math.floor(file / perFolder)}`);
      if (file % perFolder === 0) mkdirSync(folder);
      writeFileSync(join(folder, `${file}.txt`), `${file}\n${PROSE.repeat(10)}`);
    }
    yield ['the turn', await shellTurn(root, 'for file in */*; do echo more >> $file; done')];
    yield* commands(root, 'show', 'diff', 'undo', 'redo');
    const { turn_id } = latestReceipt(root);
    await using server = await startMeasuredServer(root);
    yield ['API, receipt', await server.usage('GET', `turns/${turn_id}`)];
    yield ["API, one file's diff", await server.usage('GET', `turns/${turn_id}/file-diff?path=part-0/0.txt`)];
  };

const deletedPackages: Case = async function* (root, copies) {
  for (let copy = 0; copy < copies; copy++)
    cpSync(NPM, join(root, `node_modules/copy-${copy}`), { recursive: true });
  writeFileSync(join(root, '.gitignore'), 'node_modules\n');
  yield ['a turn that deletes it', await shellTurn(root, 'rm -r node_modules')];
  yield* commands(root, 'undo', 'redo');
};

const largeFile: Case = async function* (root, megabytes) {
  for (let written = 0; written < megabytes; written += 10)
    writeFileSync(join(root, 'data.bin'), randomBytes(1e7), { flag: 'a' });
  yield ['a turn that appends to it', await shellTurn(root, 'echo more >> data.bin')];
  yield* commands(root, 'diff', 'undo');
  const { turn_id } = latestReceipt(root);
  await using server = await startMeasuredServer(root);
  yield ['API, its bytes', await server.usage('GET', `turns/${turn_id}/file?path=data.bin&side=before`)];
};

const longOutput: Case = async function* (root, megabytes) {
  const steps = [{ times: megabytes * 100, steps: [{ say: PROSE, repeat: 100 }] }];
  yield ['`run`', await commandUsage(root, scriptedRun(steps))];
  yield* commands(root, 'show', 'show --json', 'log');
  yield ['`exec`', await shellTurn(root, `yes | head -c ${megabytes}000000`)];
  await using server = await startMeasuredServer(root);
  yield ['API, the turn', await server.usage('POST', 'turn', agentTurn(...steps))];
  yield ['API, its events again', await server.usage('GET', `turns/${latestReceipt(root).turn_id}/events`)];
};

const manyCalls: Case = async function* (root, count) {
  const calls = {
    'reported edits': { edit: 'a.txt', content: PROSE },
    'permission requests': { ask: 'Edit a.txt', paths: ['a.txt'] },
    'served writes': { fsWrite: 'a.txt', content: PROSE },
  };
  for (const [work, step] of Object.entries(calls))
    yield [work, await commandUsage(root, scriptedRun([{ times: count, steps: [step] }]))];
};

const realTree: Case = async function* (root, copies) {
  for (let copy = 0; copy < copies; copy++) cpSync(NPM, join(root, `copy-${copy}`), { recursive: true });
  yield ['first turn', await shellTurn(root, 'echo >> copy-0/index.js')];
  yield ['next turn', await shellTurn(root, 'rm -r copy-0/lib')];
  yield* commands(root, 'undo');
  await using server = await startMeasuredServer(root);
  yield ['API, file search', await server.usage('GET', 'files?search=index')];
};

const CASES: Record<string, [size: number, unit: string, run: Case]> = {
  tree: [1, 'copies of npm', realTree],
  turns: [1000, 'turns in one conversation', history((first) => first)],
  conversations: [1000, 'conversations', history(newId)],
  changes: [5000, 'changed files in one folder', manyChanges(Infinity)],
  spread: [5000, 'changed files, ten to a folder', manyChanges(10)],
  packages: [3, 'copies of npm in node_modules', deletedPackages],
  file: [200, 'MB in one file', largeFile],
  calls: [200, 'calls in one turn', manyCalls],
  output: [10, 'MB of agent output', longOutput],
};

const describe = ({ ms, peakBytes }: Usage) => `${formatMs(ms)}, ${Math.round(peakBytes / 1e6)} MB`;

export async function* measure(scratch: string): AsyncGenerator<Row> {
  for (const name of process.env.SCALE?.split(',') ?? Object.keys(CASES)) {
    const [size, unit, run] = CASES[name];
    async function* runAt(count: number) {
      const folder = join(scratch, `${name}-${count}`);
      process.env.CHIMERA_HOME = join(folder, 'chimera');
      for (const part of ['chimera', 'project']) mkdirSync(join(folder, part), { recursive: true });
      yield* run(join(folder, 'project'), count);
      rmSync(folder, { recursive: true });
    }
    const smaller = new Map(await Array.fromAsync(runAt(size)));
    const sizes = [size, size * 10].map((count) => count.toLocaleString('en')).join(' → ');
    for await (const [work, large] of runAt(size * 10)) {
      const small = smaller.get(work)!;
      yield {
        id: 'Scale',
        work: `${sizes} ${unit}: ${work}`,
        chimera: `${describe(small)} → ${describe(large)}`,
        rival: 'none',
        result: `CPU ${formatMs(small.cpuMs)} → ${formatMs(large.cpuMs)}`,
        target: null,
        met: null,
      };
    }
  }
}
