import { execFileSync } from 'node:child_process';
import {
  chownSync,
  existsSync,
  globSync,
  readdirSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT, chimera } from '../support/cli.ts';
import { startServer } from '../support/server.ts';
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

test.runIf(process.getuid() === 0)("compiled code in another user's folder is not run", () => {
  const { dist, run, cached } = smallBundle();
  run();
  writeFiles(dist, { 'word.cjs': "exports.word = () => 'new';" });
  expect(run()).toBe('old\n');
  chownSync(join(cached(), '..'), 1000, 1000);
  expect(run()).toBe('new\n');
});

test.each(['.cache', '.cache/chimera/compiled'])(
  'the first turn cannot write it, with ~/%s allowed',
  async (path) => {
    const [home, cwd] = [tempFolder({ '.cache/a': '' }), tempFolder()];
    const script = 'mkdir -p ~/.cache/chimera/compiled/made; echo ran';
    const args = ['exec', '--allow-write', join(home, path), '--', 'sh', '-c', script];
    expect((await chimera(args, { cwd, env: { HOME: home } })).stdout).toBe('ran\n');
    expect(existsSync(join(home, '.cache/chimera/compiled/made'))).toBe(false);
  },
);

test("a server, which changes V8's flags, still uses what the last one stored", async () => {
  const [home, cwd] = [tempFolder(), tempFolder()];
  async function storedAfterRun() {
    const { client, stop } = await startServer(cwd, { env: { HOME: home } });
    await client.doctor();
    await stop();
    return globSync(join(home, '.cache/chimera/compiled/*/*')).map((file) => [file, statSync(file).ctimeMs]);
  }
  const first = await storedAfterRun();
  expect(first.length).toBeGreaterThan(3);
  expect(await storedAfterRun()).toEqual(first);
});

test('a relative XDG_CACHE_HOME does not put it into the project', async () => {
  const [home, cwd] = [tempFolder(), tempFolder()];
  await chimera(['log'], { cwd, env: { HOME: home, XDG_CACHE_HOME: '.cache' } });
  expect([readdirSync(cwd), readdirSync(join(home, '.cache/chimera'))]).toEqual([[], ['compiled']]);
});
