import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { smallDisk } from '../support/small-disk.ts';
import { tempFolder } from '../support/tree.ts';
import { shell, turn, undo } from '../undo/turns.ts';

test('H12: on a full disk every command says so, and none advises moving the history away', async () => {
  const { folder, prefix, run } = await smallDisk('8m');
  const options = { prefix, env: { CHIMERA_HOME: join(folder, 'state') } };
  const cwd = tempFolder({ a: 'old' });
  await turn(cwd, `cd ${cwd}; echo turn > a`, options);
  run('cat /dev/zero > filler || true');
  for (const args of [['log'], ['undo'], ['exec', 'true'], ['blame', 'a']]) {
    const { json } = await chimeraJson([args[0], '-C', cwd, ...args.slice(1)], options);
    expect(json.error).toMatchObject({
      code: 'disk_full',
      message: expect.stringContaining(folder),
      fix: expect.stringMatching(/^Free some space/),
    });
  }
  run('rm filler');
  expect((await undo(cwd, [], options)).restored).toEqual(['a']);
});

test('H12: damage that shows only in the middle of a command names its file, with a fix that keeps it', async () => {
  const env = { CHIMERA_HOME: tempFolder() };
  const cwd = tempFolder({ a: 'old' });
  await turn(cwd, 'echo turn > a', { env });
  const file = join(env.CHIMERA_HOME, 'chimera.db');
  const query = `SELECT rootpage FROM sqlite_schema WHERE name = 'operations'`;
  const db = new DatabaseSync(file);
  const { rootpage } = db.prepare(query).get();
  db.close();
  shell(cwd, `dd if=/dev/zero of=${file} bs=4096 seek=${rootpage - 1} count=1 conv=notrunc`);
  expect((await undo(cwd, [], { env })).error).toMatchObject({
    code: 'bad_state',
    message: expect.stringContaining(`${file} is damaged`),
    fix: expect.stringMatching(/^Keep the file/),
  });
});
