import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/store/database.ts';
import { MIGRATIONS } from '../../src/store/schema.ts';
import { chimeraJson } from '../support/cli.ts';
import { startServer } from '../support/server.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';

test('a database takes each migration once, and keeps its rows', () => {
  const file = join(tempFolder(), 'state', 'test.db');
  const first = ["CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"];
  openDatabase(file, first).close();
  using db = openDatabase(file, [...first, 'ALTER TABLE notes ADD COLUMN done DEFAULT 0']);
  expect(db.prepare('SELECT * FROM notes').all()).toEqual([{ text: 'kept', done: 0 }]);
  expect([file, join(file, '..')].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
});

test('conversations stored in the first format are found by a search, and their receipts are whole', async () => {
  const CHIMERA_HOME = tempFolder();
  {
    using db = openDatabase(join(CHIMERA_HOME, 'chimera.db'), MIGRATIONS.slice(0, 1));
    db.exec(`
      INSERT INTO sessions (id, workspace, title, provider, created_at, updated_at, revision) VALUES ('s', '/w', '', 'claude', '', '', 1);
      INSERT INTO turns VALUES (1, 't', 's', '/w', 'r', NULL, 'done', 0, 'idle', 'none');
      INSERT INTO turn_records VALUES (1, '{}', '{"message": "Why?", "answer": "Ärger", "changes": []}');
    `);
  }
  const { client } = await startServer(tempFolder(), { env: { CHIMERA_HOME } });
  const found = await Promise.all(['why', 'ärger', 'other'].map((search) => client.sessions({ search })));
  expect(found).toMatchObject([[{ id: 's' }], [{ id: 's' }], []]);
  expect(await client.receipt('t')).toMatchObject({ message: 'Why?', answer: 'Ärger', folders: [] });
});

test('state from a newer Chimera is refused, and left as it is', async () => {
  const options = { cwd: tempFolder(), env: { CHIMERA_HOME: tempFolder() } };
  await chimeraJson(['exec', '--', 'true'], options);
  using db = new DatabaseSync(join(options.env.CHIMERA_HOME, 'chimera.db'));
  expect(db.prepare('PRAGMA user_version').get()).toEqual({ user_version: MIGRATIONS.length });
  db.exec('PRAGMA user_version = 99');
  expect(await chimeraJson(['log'], options)).toMatchObject({
    code: 2,
    json: { error: { code: 'newer_format' } },
  });
  expect(db.prepare('SELECT count(*) AS turns FROM turns').get()).toEqual({ turns: 1 });
});

test('several first starts at once share one new store', async () => {
  const env = { CHIMERA_HOME: join(tempFolder(), 'new') };
  const runs = await Promise.all(
    [1, 2, 3, 4].map(() => chimeraJson(['exec', '--', 'touch', 'a'], { cwd: tempFolder(), env })),
  );
  expect(runs.map(({ json }) => json.changes?.length ?? json.error)).toEqual([1, 1, 1, 1]);
});

test('state that cannot be opened is named, with a fix', async () => {
  const home = tempFolder();
  writeFiles(home, { 'chimera.db': 'no database\n'.repeat(1000) });
  for (const CHIMERA_HOME of [home, join(home, 'chimera.db')]) {
    expect(await chimeraJson(['log'], { cwd: tempFolder(), env: { CHIMERA_HOME } })).toMatchObject({
      code: 2,
      json: { error: { code: 'bad_state', message: expect.stringContaining(home) } },
    });
  }
});
