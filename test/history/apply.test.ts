import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { afterAll, describe, expect, test } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { chimeraJson } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { describeTree, git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { gitState, killedAt, numbered, shell, turn } from '../undo/turns.ts';

const app = createApp({ workspace: tempFolder() });
afterAll(() => app.close());

/** A race in which one attempt does `steps` and the other nothing. Gives the first one's id. */
async function attempt(cwd, steps, ...flags) {
  const agents = [steps, [{ say: 'No.' }]].flatMap((script) => [
    '--agent-command',
    scriptedAgent({ script }),
  ]);
  const { json } = await chimeraJson(
    ['race', 'go', ...agents, ...(flags.length > 0 ? flags : ['--no-verify'])],
    { cwd },
  );
  return json.lanes[0].turn_id;
}
const applied = async (cwd, ...args) => (await chimeraJson(['race', 'apply', ...args], { cwd })).json;

describe('H3', () => {
  const sql = (root, query) => {
    using db = new DatabaseSync(join(root, 'app.db'));
    return db
      .prepare(query)
      .all()
      .map(({ name }) => name);
  };
  // It dies before it can fold its log into the database.
  const insertAndDie = `${process.execPath} -e "new (require('node:sqlite').DatabaseSync)('app.db').exec('INSERT INTO rows VALUES (1)'); process.kill(process.pid, 9)"; true`;

  test.each([
    ['a tracked', '', ['user'], 'apply_conflict'],
    ['an ignored', 'app.db*', ['user'], undefined],
    ['an untouched', '', ['1'], undefined],
  ])(
    "%s database takes the attempt's log only if it is as the attempt found it",
    async (name, ignored, rows, error) => {
      const root = tempRepository({ '.gitignore': ignored });
      sql(root, 'PRAGMA journal_mode = WAL');
      sql(root, 'CREATE TABLE rows (name TEXT)');
      const id = await attempt(root, [{ shell: `${insertAndDie}; touch code` }]);
      expect((await app.receipt(id)).changes.map(({ path }) => path)).toContain('app.db-wal');
      if (name !== 'an untouched') sql(root, `INSERT INTO rows VALUES ('user')`);
      expect((await applied(root, id)).error?.code).toBe(error);
      expect([sql(root, 'SELECT name FROM rows'), existsSync(join(root, 'code'))]).toEqual([rows, !error]);
    },
  );
});

test("H4: what an attempt's first, failing check wrote is not applied", async () => {
  const root = tempRepository({ a: numbered(9) });
  const check = `if [ -e fixed ]; then true; else mkdir report; echo failed | tee report/out notes; sed -i '9s/.*/check/' a; false; fi`;
  const steps = [
    { shell: `sed -i '1s/.*/first/' a` },
    { next: [{ shell: `touch fixed; echo agent >> notes; sed -i '5s/.*/second/' a` }] },
  ];
  const id = await attempt(root, steps, '--fix', '1', '--verify', check);
  expect(await app.receipt(id)).toMatchObject({ fix_rounds: 1, verdict: { state: 'passed' } });
  expect((await applied(root, id)).changes.map(({ path }) => path)).toEqual(['a', 'fixed', 'notes']);
  expect(readText(root, 'notes')).toBe('agent\n');
  expect([readText(root, 'a'), existsSync(join(root, 'report'))]).toEqual([
    numbered(9, { 1: 'first', 5: 'second' }),
    false,
  ]);
});

test('H2: an applied output does not hide an edit made since the race began', async () => {
  const root = tempRepository({ Makefile: 'out: in\n\tcp in out\n', in: 'old', '.gitignore': 'out' });
  const id = await attempt(root, [{ shell: 'make; touch code' }]);
  writeFiles(root, { in: 'edited' });
  await applied(root, id);
  expect(readText(root, 'out')).toBe('old');
  shell(root, 'make');
  expect(readText(root, 'out')).toBe('edited');
});

test("H6: after a kill at each step of an apply, it is the turn's, and undo gives the tree before it", async () => {
  const root = tempRepository({ merged: numbered(9), retyped: 'old', gone: 'old' });
  const id = await attempt(root, [
    { shell: 'sed -i 1d merged; rm gone retyped; mkdir retyped; ln -s x retyped/link; echo new > added' },
  ]);
  shell(root, 'echo user >> merged');
  const before = describeTree(root);

  let step = 1;
  for (; await killedAt(step, root, ['race', 'apply', id]); step++) {
    writeFiles(root, { mine: 'after the kill' });
    const [{ turn_id, changes, stopped_reason }] = await app.log(root);
    const own = changes.filter(({ path }) => path !== 'mine');
    expect([stopped_reason, own.filter(({ by }) => by !== 'executor')]).toEqual(['interrupted', []]);
    expect(own.length).toBe(step === 1 ? 0 : 5);
    expect((await app.undo(turn_id)).ok).toBe(true);
    shell(root, 'rm mine');
    expect([describeTree(root), globSync('**/.chimera-*', { cwd: root })]).toEqual([before, []]);
  }
  expect(step).toBeGreaterThan(8);
}, 240_000);

test.each([
  ['`git status`', 'touch a; git status'],
  ['staging a file', 'echo $RANDOM > mine; git add mine'],
])(
  "H7: after a kill at each step of an undo and then %s, redo brings the turn's commit back",
  async (name, meanwhile) => {
    const root = tempRepository({ a: 'old' });
    const { turn_id } = await turn(root, 'echo turn > a; git commit -qam Turn');
    const [commit, state] = [git(root, 'rev-parse', 'HEAD'), gitState(root)];

    let step = 1;
    for (; await killedAt(step, root, ['undo']); step++) {
      shell(root, meanwhile);
      expect((await app.redo(turn_id)).ok).toBe(true);
      expect([git(root, 'rev-parse', 'HEAD'), readText(root, 'a')]).toEqual([commit, 'turn\n']);
      if (name !== '`git status`') shell(root, 'git read-tree HEAD; rm mine');
      expect(gitState(root)).toEqual(state);
    }
    expect(step).toBeGreaterThan(8);
  },
  240_000,
);
