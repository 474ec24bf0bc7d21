import { expect, test } from 'vitest';
import { chimera } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';

test("installed packages do not bury the project's own files in an undo's report", async () => {
  const packages = Array.from({ length: 50 }, (_, n) => [`node_modules/a/node_modules/b/${n}.js`, '']);
  const cwd = tempFolder({ ...Object.fromEntries(packages), 'notes.txt': 'mine' });
  await chimera(['exec', '--no-verify', '--', 'rm', '-r', 'node_modules', 'notes.txt'], { cwd });
  const { stdout } = await chimera(['undo'], { cwd });
  expect(stdout).toMatch(/Restored +51 paths\n +notes.txt\n +node_modules\/ +50 files\n/);
});
