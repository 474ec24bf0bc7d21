import { existsSync, lstatSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { AS_NORMAL_USER, chimera } from '../support/cli.ts';
import { describeTree, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { gitState, NOTHING, pathsOf, redo, shell, turn, undo } from './turns.ts';

const asUser = { prefix: AS_NORMAL_USER };

/** Undo gives the tree from before `script`, and redo the one from after. */
async function roundTrip(root, script, options) {
  const before = describeTree(root);
  const receipt = await turn(root, script, options);
  const after = describeTree(root);
  expect(after).not.toEqual(before);
  const undone = await undo(root, [], options);
  expect(undone).toMatchObject({ code: 0, ok: true, failed: [] });
  expect(describeTree(root)).toEqual(before);
  expect(await redo(root, [], options)).toMatchObject({ code: 0, ok: true });
  expect(describeTree(root)).toEqual(after);
  return { receipt, undone };
}

describe.each([
  ['root', {}],
  ['a normal user', asUser],
])('as %s', (_, options) => {
  test('U1: edits, additions, deletions, renames, modes, links and empty folders', async () => {
    const root = tempFolder({
      'a.txt': 'a',
      'gone/b.txt': 'b',
      'old.txt': 'old',
      'run.sh': 'x',
      'dir/c': 'c',
    });
    shell(root, 'mkdir -m 750 empty; ln -s a.txt link; chmod 600 old.txt');
    const { receipt, undone } = await roundTrip(
      root,
      `echo more >> a.txt; rm -r gone empty; mv old.txt new.txt; chmod 755 run.sh; chmod 700 dir
       ln -sfn nowhere link; mkdir -p made/empty; echo d > made/d`,
      options,
    );
    expect(pathsOf(receipt.changes)).toEqual([
      'a.txt',
      'gone/b.txt',
      'link',
      'made/d',
      'new.txt',
      'old.txt',
      'run.sh',
    ]);
    expect(undone).toMatchObject({
      restored: ['a.txt', 'gone/b.txt', 'link', 'old.txt', 'run.sh'],
      removed: ['made/d', 'new.txt'],
      kept: [],
    });
  });

  test('read-only files and folders are written and stay read-only', async () => {
    const root = tempFolder({ 'sealed/a': 'a', 'sealed/b': 'b', 'cache/mod/c': 'c', 'open/d': 'd' });
    shell(root, 'chmod 444 sealed/a cache/mod/c; chmod 555 sealed cache/mod cache');
    await roundTrip(
      root,
      `chmod -R u+w sealed cache; echo x > sealed/a; rm -r sealed/b cache; echo n > sealed/new; chmod 555 sealed
       mkdir -p made/deep; echo e > made/deep/e; echo d2 > open/d; chmod -R a-w made open .`,
      options,
    );
  });
});

test('U2: line ends, encodings, binary and 200 MB files come back exactly, and no filter or hook runs', async () => {
  const root = tempRepository({
    'crlf.txt': 'one\r\ntwo\r\n',
    'bom.txt': '\ufeffhello\n',
    'latin1.txt': Buffer.from('caf\xe9\n', 'latin1'),
    'image.bin': Buffer.from([0, 1, 2, 255, 13, 10]),
  });
  const ran = join(tempFolder(), 'ran');
  shell(
    root,
    `printf '* text=auto\n*.bin filter=lfs\n' > .gitattributes; head -c 1000003 /dev/urandom > seed
     for i in $(seq 200); do cat seed; done > large.bin
     for key in filter.lfs.clean filter.lfs.smudge core.fsmonitor diff.external; do git config $key 'touch ${ran}'; done
     for hook in post-checkout post-index-change reference-transaction; do
       printf '#!/bin/sh\ntouch ${ran}' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`,
  );
  const before = describeTree(root);
  await turn(
    root,
    'for f in *.txt *.bin; do echo x > $f; done; cp .git/refs/heads/main .git/refs/heads/other',
  );
  expect(await undo(root)).toMatchObject({ ok: true, git: [{ summary: 'undone: branch other created' }] });
  expect(describeTree(root)).toEqual(before);
  expect(existsSync(ran)).toBe(false);
});

test('U3: an ignored .env and node_modules come back, and the secret is shown nowhere', async () => {
  const root = tempRepository({ '.gitignore': '.env\nnode_modules\n' });
  shell(
    root,
    'echo KEY=old-s3cr3t-value > .env; mkdir -p node_modules/a/lib; echo a > node_modules/a/lib/i.js',
  );
  writeFileSync(join(root, '../new-env'), 'KEY=new-s3cr3t-value\n');
  const { receipt, undone } = await roundTrip(root, 'cp ../new-env .env; rm -r node_modules');
  const diff = await chimera(['diff', '--include-ignored'], { cwd: root });
  expect(diff.stderr).toContain('.env');
  expect(JSON.stringify([receipt, undone, diff])).not.toContain('s3cr3t');
});

test('U4: a changed .gitignore costs no file that was there', async () => {
  const root = tempRepository({ '.gitignore': 'private/\n', 'src/a': 'a', 'private/notes': 'mine' });
  const { undone } = await roundTrip(root, 'echo src/ > .gitignore');
  expect(undone).toMatchObject({ restored: ['.gitignore'], removed: [] });
});

test('U5: an edit of the same size with its old mtime is undone, and one made afterwards is not overlooked', async () => {
  const root = tempFolder({ a: 'aaaa' });
  const sneak = (text) => `touch -r a ../time; printf ${text} > a; touch -r ../time a`;
  await roundTrip(root, sneak('bbbb'));
  shell(root, sneak('cccc'));
  expect(pathsOf((await undo(root)).conflicts)).toEqual(['a']);
});

describe('U6', () => {
  test('a file becomes a folder, and a folder a link to the outside', async () => {
    const outside = tempFolder({ inner: 'outside', other: 'outside' });
    const untouched = describeTree(outside);
    const root = tempFolder({ file: 'f', 'folder/inner': 'inside', 'folder/sub/x': 'x', plain: 'p' });
    await roundTrip(
      root,
      `rm -r file folder plain; mkdir file; echo x > file/x; ln -s ${outside} folder; ln -s ${outside}/other plain`,
    );
    expect(await undo(root, ['--path', 'folder/inner'])).toMatchObject({
      ok: true,
      restored: ['folder/inner'],
    });
    expect(readdirSync(join(root, 'folder'))).toEqual(['inner']);
    expect(describeTree(outside)).toEqual(untouched);
  });

  test('a folder that the user turned into a link is not written through, even to overwrite', async () => {
    const outside = tempFolder({ edited: 'turn\n', added: 'turn\n' });
    const untouched = describeTree(outside);
    const root = tempFolder({ 'folder/edited': 'old', 'folder/deleted': 'old' });
    const before = describeTree(root);
    await turn(root, 'cd folder; echo turn > edited; echo turn > added; rm deleted');
    shell(root, `rm -r folder; ln -s ${outside} folder`);
    const linked = describeTree(root);
    expect(pathsOf((await undo(root)).conflicts)).toEqual(['folder/deleted', 'folder/edited']);
    expect((await undo(root, ['--on-conflict', 'overwrite'])).ok).toBe(true);
    expect(describeTree(root)).toEqual(before);
    expect((await redo(root)).ok).toBe(true);
    expect(describeTree(root)).toEqual(linked);
    expect(describeTree(outside)).toEqual(untouched);
  });
});

test('U18: other files keep their inode and mtime, and restored ones get a new mtime', async () => {
  const root = tempFolder({ touched: 'a', other: 'b', 'dir/deep': 'c' });
  shell(root, 'touch -d 2001-01-01 touched other dir/deep');
  const stamp = (path) =>
    (({ ino, mtimeMs, ctimeMs }) => ({ ino, mtimeMs, ctimeMs }))(lstatSync(join(root, path)));
  const others = ['other', 'dir/deep'].map(stamp);
  await turn(root, 'echo x > touched; echo y > dir/new');
  const edited = stamp('touched');
  await undo(root);
  expect(['other', 'dir/deep'].map(stamp)).toEqual(others);
  expect(stamp('touched').mtimeMs).toBeGreaterThan(edited.mtimeMs);
});

describe('U19', () => {
  test('names with newlines, bytes that are not UTF-8, or 255 characters round-trip', async () => {
    const root = tempFolder({ 'new\nline': 'a', ['x'.repeat(255)]: 'b', '-rf': 'c' });
    shell(root, String.raw`mkdir $'d\xff'; echo e > $'d\xff/\xfe'; ln -s $'\xfd' link`);
    await roundTrip(root, String.raw`rm -r ./*; echo f > $'\xfc'; echo g > $'\xfb'; ln -s $'\xfa' link`);
  });

  test('a pipe neither hangs undo nor stands in the way of a file', async () => {
    const root = tempFolder({ replaced: 'text' });
    shell(root, 'mkfifo stays goes');
    const before = describeTree(root);
    const receipt = await turn(root, 'rm replaced goes; mkdir dir; mkfifo replaced dir/made');
    expect(pathsOf(receipt.uncovered)).toContain('goes');
    const undone = await undo(root);
    expect(undone).toMatchObject({ ok: true, restored: ['replaced'] });
    expect(pathsOf(undone.kept)).toEqual(['goes']);
    delete before.goes;
    expect(describeTree(root)).toEqual(before);
  });

  test('a file that could not be read before the turn is not deleted for looking new', async () => {
    const root = tempFolder({ private: 'mine' });
    shell(root, 'chmod 0 private');
    await turn(root, 'chmod 644 private', asUser);
    expect(pathsOf((await undo(root, [], asUser)).kept)).toEqual(['private']);
    expect(readText(root, 'private')).toBe('mine');
  });

  test('what the turn made unreadable gets its mode back, and then its content', async () => {
    const root = tempRepository({
      hidden: 'a',
      'shut/b': 'b',
      'shut/gone': '',
      'dim/in/c': 'c',
      rewritten: 'c',
    });
    const before = [describeTree(root), gitState(root)];
    await turn(
      root,
      `echo x | tee rewritten shut/b shut/new dim/in/c; rm shut/gone; git commit -qam Turn
       chmod 0 hidden shut rewritten .git; chmod 644 dim`,
      asUser,
    );
    expect(await undo(root, [], asUser)).toMatchObject({
      code: 0,
      restored: ['dim/in/c', 'hidden', 'rewritten', 'shut/b', 'shut/gone'],
      removed: ['shut/new'],
      folders: expect.arrayContaining(['dim']),
      kept: [],
    });
    expect([describeTree(root), gitState(root)]).toEqual(before);
  });

  test('what the user wrote in a folder that the turn had shut is kept', async () => {
    const root = tempFolder({ 'shut/a': 'a', 'shut/b': 'b' });
    await turn(root, 'echo x > shut/a; chmod 0 shut', asUser);
    shell(root, 'chmod 755 shut; echo user | tee shut/b shut/new');
    const { restored, kept } = await undo(root, [], asUser);
    expect([restored, pathsOf(kept)]).toEqual([['shut/a'], ['shut/b', 'shut/new']]);
  });
});

test('a hard link is replaced, so its twin outside is not written', async () => {
  const outside = tempFolder({ twin: 'turn\n' });
  const root = tempFolder({ a: 'old' });
  await turn(root, `ln -f ${outside}/twin a`);
  await undo(root);
  expect([readText(root, 'a'), readText(outside, 'twin')]).toEqual(['old', 'turn\n']);
});

test('a mode is not given back through a hard link to another file', async () => {
  const root = tempFolder({ a: 'same', b: 'same' });
  shell(root, 'chmod 600 b');
  const before = describeTree(root);
  await turn(root, 'ln -f b a');
  await undo(root);
  expect(describeTree(root)).toEqual(before);
});

test('a turn that deleted the workspace itself', async () => {
  const root = tempRepository({ 'src/a': 'a' });
  const before = [describeTree(root), readFileSync(join(root, '.git/index'))];
  const { turn_id } = await turn(root, 'rm -rf "$PWD"');
  const undone = await chimera(['undo', turn_id, '--json']);
  expect(JSON.parse(undone.stdout)).toMatchObject({ ok: true, restored: ['src/a'] });
  expect([describeTree(root), readFileSync(join(root, '.git/index'))]).toEqual(before);
});

test('a turn that changed nothing is undone by doing nothing', async () => {
  const root = tempFolder({ a: 'a' });
  await turn(root, 'true');
  expect(await undo(root)).toMatchObject(NOTHING);
  expect(await redo(root)).toMatchObject(NOTHING);
});
