import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { packChanges, unpackChanges } from '../../src/store/packed-changes.ts';
import { chimera, chimeraJson, LAUNCHER } from '../support/cli.ts';
import { describeTree, tempFolder } from '../support/tree.ts';
import { numbered, shell, turn } from '../undo/turns.ts';

test('a renamed folder is one line, and a renamed file counts once, with the lines of its edit', async () => {
  const cwd = tempFolder({
    '.gitignore': '*.log\nout/\n',
    'old/a': 'a\n',
    'old/deep/b': numbered(3),
    'old/run.log': 'log\n',
    'old/out/c': 'c\n',
    notes: numbered(20),
  });
  const { turn_id, changes } = await turn(
    cwd,
    'mv old new; echo b >> new/deep/b; mv notes plan; sed -i 1d plan',
  );
  const lines = (await chimera(['show'], { cwd })).stdout.replaceAll(/ +/g, ' ');
  expect(lines).toContain(
    'Changes 3 files · +1 -1 · and 2 ignored\n R old/ → new/ 4 files\n M new/deep/b +1\n R notes → plan -1\nSandbox',
  );
  expect((await chimera(['show', '--format', 'markdown'], { cwd })).stdout).toContain(
    '- R `old/` → `new/` 4 files\n',
  );
  expect(changes).toHaveLength(10);
  expect(changes.filter(({ path }) => /^(notes|plan|new\/out)/.test(path))).toMatchObject([
    {
      path: 'new/out/c',
      kind: 'added',
      ignored_folder: 'new/out',
      renamed_from: 'old/out/c',
      renamed_folder: 'new',
    },
    { path: 'notes', kind: 'deleted', removed: 20, renamed_to: 'plan' },
    { path: 'plan', kind: 'added', added: 19, renamed_from: 'notes', renamed_edit: { added: 0, removed: 1 } },
  ]);
  expect((await chimeraJson(['log', '--path', 'old/run.log'], { cwd })).json).toMatchObject([{ turn_id }]);
});

test('git applies a patch with renames exactly, forwards and backwards', async () => {
  const root = tempFolder({
    'old/a b': numbered(30),
    'old/empty': '',
    'old/binary': 'x\0y',
    'old/rewritten': 'x\0z',
    'tab\t"é': numbered(12),
    script: 'script\n',
    'dir/inner': 'inner\n',
    moved: 'moved\n',
    replaced: 'replaced\n',
    '.env': 'A=1\n',
  });
  shell(root, 'ln -s empty old/link; ln -s a old/retargeted');
  const copy = tempFolder();
  shell(root, `cp -a . ${copy}`);
  const before = describeTree(root);
  await turn(
    root,
    String.raw`mv old 'new one'; cd new*; sed -i 3d 'a b'; echo more >> rewritten; ln -sfn b retargeted; cd ..
     mv tab* $'\xff'; echo end >> $'\xff'; mv script run; chmod +x run; mv dir/inner .; rmdir dir; echo file > dir
     rm replaced; mkdir replaced; mv moved replaced; mv .env shown`,
  );
  const patch = execFileSync(process.execPath, [LAUNCHER, 'diff'], { cwd: root, stdio: 'pipe' });
  expect(patch.toString().match(/^rename from /gm)).toHaveLength(10);
  const apply = (...args) =>
    execFileSync('git', ['apply', ...args], { cwd: copy, input: patch, stdio: 'pipe' });
  apply();
  expect(describeTree(copy)).toEqual({ ...describeTree(root), '.env': before['.env'] });
  apply('--reverse');
  expect(describeTree(copy)).toEqual(before);
});

test('any list of changes comes out of the store as it went in', async () => {
  const path = fc.string({ unit: fc.constantFrom('a', 'b', '/'), maxLength: 3 });
  const change = fc.record(
    { path, added: fc.constantFrom(null, 1), renamed_from: path, renamed_to: path },
    { requiredKeys: ['path', 'added'] },
  );
  await fc.assert(
    fc.property(fc.array(change), (changes) => {
      expect(unpackChanges(JSON.parse(JSON.stringify(packChanges({ changes }))))).toEqual({ changes });
    }),
    { seed: 1, numRuns: 1000 },
  );
});
