import { execFileSync } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { chimera, LAUNCHER } from '../support/cli.ts';
import { describeTree, tempFolder, tempRepository } from '../support/tree.ts';
import { numbered, shell, turn } from './turns.ts';

const app = createApp({ workspace: tempFolder() });
afterAll(() => app.close());

test('git applies the patch, forwards and backwards, to the same trees', async () => {
  const root = tempFolder({
    edited: numbered(40),
    crlf: numbered(9, {}, '\r\n'),
    'no newline': 'a\nb',
    latin1: Buffer.from('caf\xe9\n', 'latin1'),
    binary: Buffer.from([0, 1, 2]),
    'dir/deleted': 'x\n',
    empty: '',
    script: 'x\n',
    retyped: 'x\n',
    grows: 'x\n',
    'tab\t"quote"\\ é\n': 'x\n',
  });
  shell(root, 'ln -s edited link');
  const copy = tempFolder();
  shell(root, `cp -a . ${copy}`);
  const before = describeTree(root);
  await turn(
    root,
    String.raw`sed -i '2s/.*/two/; 9d; 30s/$/\nextra/' edited; sed -i '5s/5/five/' crlf; printf 'a\nc' > 'no newline'
     printf 'th\xe9\n' > latin1; head -c 700001 /dev/urandom > binary; rm -r dir empty retyped grows; touch 'new empty'
     chmod +x script; ln -s script retyped; ln -sfn crlf link; echo y >> tab*; echo z > $'\xff'; mkdir grows; echo g > grows/g
     printf '\0' > new.bin; seq 3000000 > long; head -c 2500001 /dev/urandom > noise`,
  );
  const patch = execFileSync(process.execPath, [LAUNCHER, 'diff'], { cwd: root, maxBuffer: Infinity });
  const apply = (...args) =>
    execFileSync('git', ['apply', ...args], { cwd: copy, input: patch, stdio: 'pipe' });
  apply();
  expect(describeTree(copy)).toEqual(describeTree(root));
  apply('--reverse', '--exclude=retyped');
  expect({ ...describeTree(copy), retyped: before.retyped }).toEqual(before);
});

test('a file over 256 MiB is named and left out, unless only its mode changed', async () => {
  const root = tempFolder();
  shell(root, 'truncate -s 257M program');
  await turn(root, 'echo more > small; truncate -s 257M vast; chmod +x program');
  const { code, stdout, stderr } = await chimera(['diff'], { cwd: root });
  expect([code, stdout.match(/(?<=^diff --git a\/)\w+/gm)]).toEqual([0, ['program', 'small']]);
  expect(stderr).toMatch(/256 MiB\s+vast +large/);
});

test('ignored and secret files are named, and included only when asked for', async () => {
  const root = tempRepository({ '.gitignore': 'dist\n.env\n' });
  const { turn_id } = await turn(root, 'mkdir dist; echo x | tee a dist/b .env .env.example key.pem');
  const files = async (options) => {
    const { patch, omitted } = await app.patch(turn_id, options);
    return { omitted, files: (await buffer(patch)).toString().match(/(?<=^\+\+\+ b\/).*/gm) };
  };
  expect(await files({})).toEqual({
    files: ['.env.example', 'a'],
    omitted: [
      { path: '.env', reason: 'secret' },
      { path: 'dist/b', reason: 'ignored' },
      { path: 'key.pem', reason: 'secret' },
    ],
  });
  expect((await files({ includeIgnored: true })).files).toEqual(['.env.example', 'a', 'dist/b']);
  expect((await files({ includeSecrets: true })).files).toEqual(['.env', '.env.example', 'a', 'key.pem']);

  expect(await app.fileDiff(turn_id, '.env')).toMatchObject({ patch: null, withheld: 'secret' });
  await expect(app.fileSide(turn_id, '.env', 'after')).rejects.toThrow('secret');
  expect((await app.fileDiff(turn_id, 'a')).patch).toBe('--- /dev/null\n+++ b/a\n@@ -0,0 +1,1 @@\n+x\n');
  for (const path of ['.gitignore', '.git/config', '../x', '/etc/passwd'])
    await expect(app.fileSide(turn_id, path, 'after')).rejects.toMatchObject({ kind: 'not_found' });
});
