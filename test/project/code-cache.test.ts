import { execFileSync } from 'node:child_process';
import { readdirSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/cli.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';

function smallBundle() {
  const dist = tempFolder({
    'main.cjs': "console.log(require('./word.cjs').word());",
    'word.cjs': "exports.word = () => 'old';",
  });
  const cache = tempFolder();
  const run = (folder = cache) =>
    execFileSync(
      process.execPath,
      ['-e', 'require(process.argv[1]).runBundle(...process.argv.slice(2))'].concat(
        join(CHECKOUT, 'bin/code-cache.js'),
        join(dist, 'main.cjs'),
        folder,
        'log',
      ),
      { encoding: 'utf8' },
    );
  const cached = () => join(cache, readdirSync(cache)[0], 'log-word.cjs.bin');
  return { dist, cache, run, cached };
}

test('compiled code is stored once, and again if it was cut short', () => {
  const { run, cached } = smallBundle();
  run();
  const { ino, size } = statSync(cached());
  expect([run(), statSync(cached()).ino]).toEqual(['old\n', ino]);
  truncateSync(cached(), size - 8);
  expect([run(), statSync(cached()).size]).toEqual(['old\n', size]);
});

test('a new build of the same length runs its own code, and the cache of a long unused one goes', () => {
  const { dist, cache, run } = smallBundle();
  run();
  const [old] = readdirSync(cache);
  utimesSync(join(cache, old), 0, 0);
  writeFiles(dist, {
    'main.cjs': "console.log(require('./word.cjs').word());",
    'word.cjs': "exports.word = () => 'new';",
  });
  expect(run()).toBe('new\n');
  expect(readdirSync(cache)).not.toContain(old);
});

test('a cache folder that cannot be made is done without', () => {
  const { dist, run } = smallBundle();
  writeFileSync(join(dist, 'file'), '');
  expect(run(join(dist, 'file/cache'))).toBe('old\n');
});
