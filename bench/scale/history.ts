// Many turns. Running each would take hours, so the first is stored again and again.
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { composedFile } from '../../src/snapshots/version.ts';
import { Store } from '../../src/store/store.ts';
import { newId } from '../../src/turns/plan.ts';
import { turnsIn } from '../../src/turns/queries/find-turn.ts';
import type { TurnState } from '../../src/turns/turn-state.ts';
import { scriptedRun } from '../../test/support/scripted-agent.ts';
import { commandUsage, startMeasuredServer } from '../usage.ts';
import { type Case, commands, latestReceipt, PROSE, shellTurn, writeFile } from './case.ts';

type Ends = Record<'before' | 'after', string>;

/** Stores the first turn again for each of `turns`, pinned. One that names no snapshots has those of the first. */
function repeatTurn(root: string, turns: ({ session_id?: string } & Partial<Ends>)[]) {
  const store = new Store();
  const [{ seq, checkout_id }] = turnsIn(store, root);
  const [work] = store.operations.ofTurn(seq);
  const [first, state] = [store.turns.receipt(seq), store.turns.state<TurnState>(seq)];
  const events = [...store.events.batches(seq)].flat();
  const session = store.sessions.get(first.session_id)!;
  store.transaction(() => {
    for (const { session_id = session.id, before = work.before, after = work.after } of turns) {
      const receipt = { ...first, turn_id: newId(), session_id, revert_token: newId() };
      store.sessions.enter(checkout_id, { ...session, id: session_id });
      const row = store.turns.insert(checkout_id, receipt, { ...state, before });
      store.operations.append(checkout_id, row.seq, { kind: work.kind, before, after });
      store.events.append(row.seq, events);
      store.turns.finish(row.seq, receipt);
      openSnapshots(root).pin(row.id, [before, after]);
    }
  });
  store.close();
}

/** Each turn has an answer of 2 kB. */
export const history = (sessionId?: () => string): Case =>
  async function* (root, count) {
    const steps = [
      { edit: 'a.txt', content: 'a' },
      { say: PROSE, repeat: 20 },
    ];
    await commandUsage(root, scriptedRun(steps));
    repeatTurn(
      root,
      Array.from({ length: count - 1 }, () => ({ session_id: sessionId?.() })),
    );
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

const FILE = 'src/parser.js';
const LINES = 500;

/** Each turn rewrites one line of the same file, never the first, and has a snapshot of its own. */
export const editedFile: Case = async function* (root, count) {
  const line = (at: number, turn: number) => `export const rule${at} = parse(header, ${turn});\n`;
  const lines = Array.from({ length: LINES }, (_, at) => line(at, 0));
  writeFile(root, FILE, lines.join(''));
  lines[1] = line(1, 1);
  await commandUsage(root, scriptedRun([{ edit: FILE, content: lines.join('') }]));
  const snapshots = openSnapshots(root);
  let { id: after } = await snapshots.snapshot({ limits: {} });
  const { mode } = snapshots.entry(after, FILE)!;
  const turns: Ends[] = [];
  for (let turn = 2; turn <= count; turn++) {
    const [at, before] = [1 + ((turn * 7919) % (LINES - 1)), after];
    lines[at] = line(at, turn);
    const file = await composedFile(Buffer.from(lines.join('')), mode);
    after = await snapshots.withEntries(before, new Map([[FILE, file]]));
    await snapshots.mergeSmallPacks();
    turns.push({ before, after });
  }
  writeFile(root, FILE, lines.join(''));
  repeatTurn(root, turns);

  const { session_id } = latestReceipt(root);
  const diff = () => commandUsage(root, ['diff', '--session', session_id]);
  const blame = () => commandUsage(root, ['blame', FILE]);
  yield ['`blame`, with a line from before them all', await blame()];
  yield* commands(root, `log --path ${FILE}`);
  yield ['`diff --session`', await diff()];
  writeFile(root, FILE, lines.with(0, '// A line of your own.\n').join(''));
  yield ['`blame`, with recent lines only', await blame()];
  yield ['`diff --session`, after an edit of your own', await diff()];
  yield ['next turn', await shellTurn(root, 'echo >> notes.txt')];
  await using server = await startMeasuredServer(root);
  yield ['API, blame', await server.usage('GET', `blame?path=${FILE}`)];
  yield ["API, the file's latest turns", await server.usage('GET', `turns?path=${FILE}&limit=20`)];
  yield ["API, the conversation's diff", await server.usage('GET', `sessions/${session_id}/diff`)];
  yield ['API, that of one file', await server.usage('GET', `sessions/${session_id}/file-diff?path=${FILE}`)];
};
