import { statSync } from 'node:fs';
import { join } from 'node:path';
import { diffArrays } from 'diff';
import * as fc from 'fast-check';
import { afterEach, expect, test } from 'vitest';
import { parseIgnoreFile } from '../../src/snapshots/ignore-file.ts';
import { countLines } from '../../src/snapshots/line-count.ts';
import { git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { sh, turn } from './support.ts';

afterEach(() => sh(process.env.HOME, 'rm -rf .config .gitconfig'));

const ignoredOf = ({ changes }) => changes.filter(({ ignored }) => ignored).map(({ path }) => path);

test('line counts are those of a shortest diff', async () => {
  const text = fc
    .array(fc.constantFrom('a', 'b', 'c', '\n', '\n', '\r\n'), { maxLength: 40, size: 'max' })
    .map((parts) => parts.join(''));
  const lines = (content) => content.split(/(?<=\n)/).filter(Boolean);
  await fc.assert(
    fc.asyncProperty(text, text, text, text, async (head, old, current, tail) => {
      const [before, after] = [head + old + tail, head + current + tail];
      const parts = diffArrays(lines(before), lines(after));
      const count = (key) => parts.reduce((sum, part) => sum + (part[key] ? part.count : 0), 0);
      expect(countLines(Buffer.from(before), Buffer.from(after), 60_000)).toEqual({
        added: count('added'),
        removed: count('removed'),
      });
    }),
    { seed: 3, numRuns: 1000 },
  );
});

test('a diff that takes too long gives no counts', async () => {
  const shuffled = (step) =>
    Buffer.from(Array.from({ length: 50_021 }, (_, n) => `${(n * step) % 50_021}\n`).join(''));
  expect(countLines(shuffled(1), shuffled(7919), 20)).toEqual({ added: null, removed: null });
});

test('a change has its counts, whether it is binary, and its time', async () => {
  const root = tempFolder({ text: 'a\nb\nc\n', image: 'a\0b', 'dir/sub/gone': 'x\ny' });
  const { changes } = await turn(
    root,
    `printf 'a\\nB\\nc\\nd\\n' > text; echo >> image; rm -r dir/sub; seq 1000000 > huge`,
  );
  const ctime = (path) => statSync(join(root, path)).ctimeMs;
  expect(changes).toMatchObject([
    { path: 'dir/sub/gone', binary: false, added: 0, removed: 2, changedAtMs: ctime('dir') },
    { path: 'huge', binary: false, added: null, removed: null },
    { path: 'image', binary: true, added: null, removed: null },
    { path: 'text', binary: false, added: 2, removed: 1, changedAtMs: ctime('text') },
  ]);
});

test('ignored is what git says, for any nested rules', async () => {
  const rule = fc.constantFrom(
    ...'*.log !*.log a/ !a/ /b b/* !b/x.log **/b/x a/** !x * !*/ /a/b/ x !/a/x.log'.split(' '),
  );
  const rules = fc.array(rule, { maxLength: 3 }).map((lines) => lines.join('\n'));
  const paths = ['', 'a/', 'b/', 'a/a/', 'a/b/', 'a/b/a/']
    .flatMap((folder) => [`${folder}x`, `${folder}x.log`])
    .sort();
  const root = tempRepository({});
  await fc.assert(
    fc.asyncProperty(rules, rules, rules, rules, async (top, nested, exclude, global) => {
      writeFiles(root, { '.gitignore': top, 'a/.gitignore': nested, '.git/info/exclude': exclude });
      writeFiles(process.env.HOME, { '.config/git/ignore': global });
      const result = await turn(root, () =>
        writeFiles(root, Object.fromEntries(paths.map((path) => [path, `${Math.random()}`]))),
      );
      const byGit = git(root, 'ls-files', '-oi', '--exclude-standard').split('\n');
      expect(ignoredOf(result)).toEqual(paths.filter((path) => byGit.includes(path)));
    }),
    { seed: 5, numRuns: 100 },
  );
});

test('the quick test of a name passes every file and folder that a rule matches', async () => {
  const textOf = (pieces, maxLength) =>
    fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength });
  const names = ['', 'a', 'b', '.', ' ', '*', '[', ']', '!', '#', '\\'];
  const paths = names.flatMap((a) => names.map((b) => a + b)).filter((name) => !/^\.{0,2}$/.test(name));
  await fc.assert(
    fc.property(textOf([...names, '/', '**', '?', '[ab]', '[!a]', '\t'], 4), (rule) => {
      const { rules, names } = parseIgnoreFile(rule);
      for (const folder of ['', 'a/'].filter((folder) => !folder || !rules.ignores(folder))) {
        const isMatched = (path) => Object.values(rules.test(path)).some(Boolean);
        const matched = paths.filter((name) => isMatched(folder + name) || isMatched(`${folder}${name}/`));
        expect(matched.filter((name) => !names.test(name))).toEqual([]);
      }
    }),
    { seed: 2, numRuns: 1000 },
  );
});

test('a tracked file is not ignored, and rules may have a BOM and CRLF', async () => {
  const root = tempRepository({ 'dist/kept.js': '', 'é.log': '' });
  writeFiles(root, { '.gitignore': '\ufeffdist/\r\n*.log\r\n' });
  const result = await turn(root, 'mkdir dist/sub; echo x | tee dist/kept.js dist/sub/new.js é.log new.log');
  expect(result.changes.map(({ path, ignored, ignoredFolder }) => [path, ignored, ignoredFolder])).toEqual([
    ['dist/kept.js', false, null],
    ['dist/sub/new.js', true, 'dist'],
    ['new.log', true, null],
    ['é.log', false, null],
  ]);
});

test("core.excludesFile is read from the user's config and what that includes", async () => {
  writeFiles(process.env.HOME, {
    '.gitconfig': '[user]\n\tname = A\n[include]\n\tpath = .config/more\n',
    '.config/more': '[Core]\r\n  excludesFile = "~/.config/my rules" ; why\r\n',
    '.config/my rules': '*.swp\n',
  });
  const root = tempRepository({});
  expect(ignoredOf(await turn(root, 'touch a.swp a.txt'))).toEqual([
    git(root, 'check-ignore', 'a.swp', 'a.txt'),
  ]);
});

test('U4: editing .gitignore adds and deletes nothing, and hides no edit', async () => {
  const root = tempFolder({ '.gitignore': '.env\n', '.env': 'a', 'notes.txt': 'a' });
  const result = await turn(
    root,
    `printf 'notes.txt\\nnode_modules\\n' > .gitignore; echo b > notes.txt; mkdir node_modules; touch node_modules/x`,
  );
  expect(result.kinds).toEqual({
    '.gitignore': 'modified',
    'node_modules/x': 'added',
    'notes.txt': 'modified',
  });
  expect(ignoredOf(result)).toEqual(['node_modules/x']);
});

test("rules come from a containing repository, and stop at a nested one's edge", async () => {
  const outer = tempRepository({
    '.gitignore': '*.log\n/app/out/\nscratch/\n',
    'app/file': '',
    'scratch/file': '',
  });
  const root = join(outer, 'app');
  git(root, 'init', '-q', 'nested');
  expect(ignoredOf(await turn(root, 'mkdir out; touch a.log out/x nested/b.log c'))).toEqual([
    'a.log',
    'out/x',
  ]);
  expect(ignoredOf(await turn(join(outer, 'scratch'), 'touch source'))).toEqual([]);
});
