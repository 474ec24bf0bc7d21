import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { StatCache } from '../../src/snapshots/scan/stat-cache.ts';
import { excludesFile } from '../../src/snapshots/excludes-file.ts';
import { Objects } from '../../src/snapshots/objects/objects.ts';
import { runPausable } from '../../src/snapshots/pausable.ts';
import { indexFile, storeFolder } from '../../src/snapshots/store.ts';
import { Trees } from '../../src/snapshots/trees.ts';
import { DatabaseSync } from 'node:sqlite';
import { damaged } from '../support/damage.ts';
import { git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { manyFiles, snapshot, storeFiles, turn } from './support.ts';

/** A snapshot, and a way to read it with nothing cached. */
async function stored() {
  const root = tempFolder(manyFiles(40));
  const { id } = await snapshot(root);
  const db = new DatabaseSync(indexFile(storeFolder(root)));
  db.exec('PRAGMA synchronous = OFF');
  function open() {
    const objects = new Objects(storeFolder(root), db);
    const trees = new Trees(objects);
    return { objects, trees, roots: trees.manifest(id).roots };
  }
  return { root, open };
}

test('a damaged pack gives each folder record and file exactly, or says that it is damaged', async () => {
  const { root, open } = await stored();
  function readAll() {
    const { objects, trees, roots } = open();
    return JSON.stringify(
      [...trees.walk('', roots[''])].map(([path, entry]) => [
        path,
        entry,
        entry.type === 'file' && [...objects.pieces(entry)].join(''),
      ]),
    );
  }
  const whole = readAll();
  for (const pack of storeFiles(root, 'packs')) {
    const sound = readFileSync(pack);
    const outcomes = (await fc.sample(damaged(sound), { seed: 1, numRuns: 200 })).map((bytes) => {
      writeFileSync(pack, bytes);
      try {
        return readAll() === whole ? 'exact' : 'wrong';
      } catch (error) {
        return error.code;
      }
    });
    expect(new Set(outcomes).add('exact')).toEqual(new Set(['damaged_object', 'exact']));
    writeFileSync(pack, sound);
  }
});

test('a damaged stat cache is not used', async () => {
  const { trees, roots } = (await stored()).open();
  const file = join(tempFolder(), 'checklist');
  (await runPausable(StatCache.build(trees, roots))).save(file, `${file}.new`);
  expect(StatCache.load(file).folders).toBeGreaterThan(30);
  await fc.assert(
    fc.property(damaged(readFileSync(file)), (bytes) => {
      writeFileSync(file, bytes);
      return StatCache.load(file) === undefined;
    }),
    { seed: 2, numRuns: 500 },
  );
});

test('core.excludesFile is what git says, in any config that git accepts', async () => {
  const root = tempFolder();
  const line = fc.constantFrom(
    '[core]\n',
    '[Core] ',
    '[core "x"]\n',
    '[user]\n',
    '[x "]"]\n',
    '\n',
    '# excludesfile = no\n',
    'excludesfile = one\n',
    'excludesFile=two\r\n',
    'name = \\\n',
    'name = "\\\r\n[user]"\n',
    'flag\n',
  );
  const value = fc.string({
    unit: fc.constantFrom('a', 'é', ' ', '"', '" "', '\\"', '\\\\', '\\t', '\\\n', ';', '#', '[', '='),
  });
  const config = fc.array(
    fc.oneof(
      line,
      value.map((text) => `excludesfile = x${text}\n`),
    ),
    { minLength: 1 },
  );
  let compared = 0;
  for (const lines of await fc.sample(config, { seed: 3, numRuns: 200 })) {
    writeFiles(root, { config: `[core]\nexcludesfile = first\n${lines.join('')}` });
    const found = excludesFile(root, root);
    let byGit;
    try {
      byGit = git(root, 'config', '--file', 'config', '--null', 'core.excludesfile').slice(0, -1);
    } catch {
      continue;
    }
    expect(found, lines.join('')).toBe(join(root, byGit));
    compared++;
  }
  expect(compared).toBeGreaterThan(50);
});

test('a git config that is damaged, or includes itself over and over, still gives a path', async () => {
  const root = tempFolder();
  const config = `[core]\nexcludesfile = "rules"\n[include]\n${'path = config\n'.repeat(20)}`;
  writeFiles(root, { config });
  expect(excludesFile(root, root)).toBe(join(root, 'rules'));
  for (const bytes of await fc.sample(damaged(Buffer.from(config)), { seed: 4, numRuns: 300 })) {
    writeFiles(root, { config: bytes });
    expect(excludesFile(root, root)).toMatch(/^\//);
  }
});

test('among malformed and enormous ignore rules, the others hold as in git', async () => {
  const root = tempRepository({});
  const junk = fc.string({ unit: fc.constantFrom(...'ab*?[]\\!^-/( '), maxLength: 6 });
  const paths = ['a', 'ab', 'b.log', 'c/a', 'c/b(', '[a'].sort();
  const samples = await fc.sample(fc.array(junk, { minLength: 4 }), { seed: 5, numRuns: 40 });
  for (const [round, rules] of [['x'.repeat(100_000)], ...samples].entries()) {
    writeFiles(root, { '.git/info/exclude': [...rules, '*.log'].join('\n') });
    const { changes } = await turn(root, () =>
      writeFiles(root, Object.fromEntries(paths.map((path) => [path, `${round}`]))),
    );
    expect(
      changes.flatMap(({ path, ignored }) => (ignored ? path : [])),
      JSON.stringify(rules).slice(0, 200),
    ).toEqual(git(root, 'ls-files', '-oi', '--exclude-standard').split('\n'));
  }
});
