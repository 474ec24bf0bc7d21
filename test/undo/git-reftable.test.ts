import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readTable } from '../../src/git/refs/reftable-read.ts';
import { writeTable } from '../../src/git/refs/reftable-write.ts';
import { git, tempFolder, tempRepository } from '../support/tree.ts';
import { busyRepository, COMMIT, REFTABLE, roundTrip, stateOf, summaries } from './git-repositories.ts';
import { gitState, pathsOf, redo, shell, turn, undo } from './turns.ts';

Object.assign(process.env, REFTABLE);
await import('./git.test.ts');

const formatOf = (root) => git(root, 'rev-parse', '--show-ref-format');

describe('H10', () => {
  test("the turn's commit goes, though a fetch has moved a remote ref and git has merged the tables", async () => {
    const remote = tempRepository({ a: 'a\n' });
    const root = tempFolder();
    shell(root, `git clone -q ${remote} .`);
    const start = git(root, 'rev-parse', 'main');
    expect(summaries(await turn(root, `${COMMIT}; git tag -am Turn v2`))).toBe(
      '1 commit on main; tag v2 created',
    );
    shell(remote, COMMIT);
    shell(root, 'git fetch -q; git branch mine; git pack-refs --all');
    const kept = git(root, 'rev-parse', 'origin/main', 'mine');
    const tags = git(root, 'show-ref', '--tags', '-d');
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect([formatOf(root), git(root, 'rev-parse', 'main'), git(root, 'tag')]).toEqual([
      'reftable',
      start,
      '',
    ]);
    expect(git(root, 'rev-parse', 'origin/main', 'mine')).toBe(kept);
    expect(gitState(root).status).toContain('clean');
    await redo(root);
    expect(git(root, 'show-ref', '--tags', '-d')).toBe(tags);
  });

  test.each(['sha1', 'sha256'])(
    'H14: git finds each of many restored refs and reflogs, with %s',
    async (hash) => {
      const root = tempFolder({ a: 'a' });
      const names = "seq -f 'refs/heads/é/%g' 1500";
      shell(
        root,
        `git init -qb main --object-format=${hash}; git add -A; TZ=IST-5:30 git commit -qm Start
       ${names} | sed 's/.*/create & HEAD/' | TZ=NST3:30 git update-ref -m Made --stdin`,
      );
      const lookUps = () =>
        shell(
          root,
          `git rev-parse $(${names}); git log -g --date=iso --format='%gD %gn %ge %gs' $(${names})`,
        );
      const before = lookUps();
      await turn(root, `${names} | sed 's/^/delete /' | git update-ref --stdin`);
      expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
      expect(lookUps()).toBe(before);
      shell(root, 'git refs verify --strict; git pack-refs --all');
      expect(lookUps()).toBe(before);
    },
  );

  test('a cherry-pick and a bisect, whose notes are refs in the table', async () => {
    const root = busyRepository('git reset -q --hard');
    expect(summaries(await roundTrip(root, 'git cherry-pick side || true'))).toContain(
      'cherry-pick in progress',
    );
    await undo(root);
    await roundTrip(root, 'git bisect start; git bisect bad');
  });

  test.each([
    ['reftable', 'files'],
    ['files', 'reftable'],
  ])('a turn that moved the refs from %s to %s, and a branch that the user made since', async (from, to) => {
    const root = busyRepository(from === 'files' ? 'git refs migrate --ref-format=files' : '');
    const before = stateOf(root);
    expect(summaries(await turn(root, `git refs migrate --ref-format=${to}; ${COMMIT}`))).toBe(
      `1 commit on main; config changed; refs moved to the ${to} format`,
    );
    shell(root, 'git branch mine side');
    const after = stateOf(root);
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect(await redo(root)).toMatchObject({ code: 0, kept: [] });
    expect([formatOf(root), stateOf(root)]).toEqual([to, after]);
    await undo(root);
    shell(root, 'git branch -D mine');
    expect([formatOf(root), stateOf(root)]).toEqual([from, before]);
  });

  test("the table list's lock is respected", async () => {
    const root = busyRepository();
    await turn(root, 'git tag v2');
    shell(root, 'touch .git/reftable/tables.list.lock');
    expect((await undo(root)).failed[0].reason).toContain('tables.list.lock');
    expect(git(root, 'tag')).toBe('v1\nv2');
  });

  const LAST_TABLE = '.git/reftable/$(tail -1 .git/reftable/tables.list)';
  test.each([
    `truncate -s -9 ${LAST_TABLE}`,
    `${COMMIT}; rm ${LAST_TABLE}`,
    'echo ../config >> .git/reftable/tables.list',
    'rm -r .git/reftable',
    'rm -r .git/reftable .git/refs',
    'rm .git/HEAD',
    "find . -type f | xargs sed -i 's/x/y/g'",
  ])('a repository is mended after `%s`', async (script) => {
    const root = busyRepository('git gc -q');
    const before = stateOf(root);
    expect((await turn(root, script)).git).toHaveLength(1);
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect(stateOf(root)).toEqual(before);
  });

  test('tables that were damaged before the turn or after it are named, and nothing is written', async () => {
    const root = busyRepository();
    const tables = () => shell(root, 'sha1sum .git/reftable/* .git/index');
    await turn(root, COMMIT);
    shell(root, 'echo lost.ref >> .git/reftable/tables.list');
    const damaged = tables();
    expect([pathsOf((await undo(root)).kept), tables()]).toEqual([['.git/reftable'], damaged]);

    expect(summaries(await turn(root, 'sed -i /lost/d .git/reftable/tables.list'))).toBe('reftable repaired');
    const repaired = tables();
    expect([pathsOf((await undo(root)).kept), tables()]).toEqual([['.git/reftable'], repaired]);
  });

  test('a damaged table is refused or read, in bounded time and memory', () => {
    const root = busyRepository(
      "seq -f 'create refs/heads/b%g HEAD' 300 | git update-ref --stdin; git pack-refs --all",
    );
    const folder = join(root, '.git/reftable');
    const file = readFileSync(
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith('.ref')),
      ),
    );
    const { refs, logs } = readTable(file);
    expect(refs.filter(({ name }) => name.startsWith('refs/'))).toHaveLength(
      git(root, 'for-each-ref').split('\n').length,
    );
    const position = fc.oneof(fc.nat(64), fc.nat(file.length - 1));
    const edits = fc.array(fc.tuple(position, fc.nat(255), fc.nat(40), fc.boolean()), {
      minLength: 1,
      maxLength: 3,
    });
    const isBounded = (edits) => {
      let bytes = Buffer.from(file);
      for (const [at, byte, length, cuts] of edits) {
        if (cuts) bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + length)]);
        else bytes.subarray(at, at + length + 1).fill(byte);
      }
      const table = readTable(bytes);
      return (
        !table || (table.refs.length <= refs.length + edits.length * 40 && table.logs.length <= logs.length)
      );
    };
    fc.assert(fc.property(edits, isBounded), { seed: 10, numRuns: 1000 });

    const entry = (length) => (_, updateIndex) => ({
      ...logs[0],
      updateIndex,
      line: logs[0].line + 'a'.repeat(length),
    });
    const tableOf = (length) =>
      writeTable({ ...readTable(file), logs: Array.from({ length: 8 }, entry(length)) });
    expect([readTable(tableOf(5000)).logs.length, readTable(tableOf(8 << 20))]).toEqual([8, null]);
  });
});
