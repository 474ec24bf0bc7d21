import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readIndex, stagedDigest, stageSameQuickly } from '../../src/snapshots/git-index.ts';
import { unifiedPatch } from '../../src/platform/text/unified-patch.ts';
import { mergeBytes } from '../../src/apply/merge-bytes.ts';
import { git, tempRepository } from '../support/tree.ts';
import { numbered, shell } from './turns.ts';

describe('merging', () => {
  const merge = (texts, encoding = 'utf8') =>
    mergeBytes(...texts.map((text) => Buffer.from(text, encoding)))?.toString(encoding) ?? null;
  const edits = (...sides) => [{}, ...sides].map((replaced) => numbered(5, replaced));

  test('edits that are apart or equal merge, and those that overlap or touch do not', () => {
    expect(merge(edits({ 1: 'a' }, { 3: 'b' }))).toBe(numbered(5, { 1: 'a', 3: 'b' }));
    expect(merge(edits({ 1: 'a', 5: 'c' }, { 1: 'a' }))).toBe(numbered(5, { 1: 'a', 5: 'c' }));
    expect(merge(edits({ 1: 'a' }, { 1: 'b' }))).toBeNull();
    expect(merge(edits({ 1: 'a' }, { 2: 'b' }))).toBeNull();
    expect(merge(['x\n', 'x\na\n', 'x\nb\n'])).toBeNull();
  });

  test('UTF-16 text merges, and binary data does not', () => {
    const sides = edits({ 1: 'ਊ' }, { 4: 'b' });
    expect(
      merge(
        sides.map((text) => `\ufeff${text}`),
        'utf16le',
      ),
    ).toBe(`\ufeff${numbered(5, { 1: 'ਊ', 4: 'b' })}`);
    expect(merge(sides.map((text) => `${text}\0`))).toBeNull();
  });
});

describe('text patches', () => {
  const apply = (before, after) =>
    applyPatch(before, unifiedPatch('a', before, after), { autoConvertLineEndings: false });

  test('any patch leads from the one text to the other', async () => {
    const text = fc.string({
      unit: fc.constantFrom('a\n', 'b\n', 'c\r\n', '\n', '-', '@@ '),
      maxLength: 60,
      size: 'max',
    });
    await fc.assert(
      fc.property(text, text, (before, after) => void expect(apply(before, after)).toBe(after)),
      { seed: 1, numRuns: 500 },
    );
  });

  test('a large file with every other stretch rewritten keeps a hunk for each', () => {
    const before = numbered(40_000);
    const after = before.replace(/line (\d*[02468]\d\n)/g, 'new $1');
    expect(unifiedPatch('a', before, after).match(/^@@/gm)).toHaveLength(2000);
    expect(apply(before, after)).toBe(after);
  });

  test('a file too scrambled to compare becomes one hunk', () => {
    const before = numbered(20_000);
    const after = before
      .split(/(?<=\n)/)
      .reverse()
      .join('');
    expect(unifiedPatch('a', before, after).match(/^@@/gm)).toHaveLength(1);
    expect(apply(before, after)).toBe(after);
  });
});

test('the index reads as git lists it in every layout, and only what is staged counts', async () => {
  const files = Array.from({ length: 300 }, (_, n) => [`${'long/'.repeat(n % 40)}file-${n}`, `${n}`]);
  const root = tempRepository(Object.fromEntries(files));
  const read = async (name) =>
    existsSync(join(root, '.git', name)) ? readFileSync(join(root, '.git', name)) : null;
  const digests = new Set();
  const quickAnswers = [];
  for (const [script, distinct] of [
    ['true', 1],
    ['touch -d yesterday file-0; git status', 1],
    ['git update-index --index-version 4', 1],
    ['touch -d 2001-01-01 file-0; git status', 1],
    ['git config splitIndex.maxPercentChange 100; git update-index --split-index', 1],
    ['find long -type f | xargs touch -d yesterday; git status', 1],
    ['git rm -qr long/long/long/long; echo x | tee file-40 new; git add -A', 2],
    ['git update-index --no-split-index --index-version 2', 2],
    ['git update-index --skip-worktree file-0', 3],
    ['git update-index --chmod=+x new', 4],
  ]) {
    const earlier = await read('index');
    shell(root, script);
    quickAnswers.push(stageSameQuickly(earlier, await read('index'), 20));
    expect((await readIndex(20, read)).map(({ path }) => path).sort()).toEqual(
      git(root, 'ls-files').split('\n'),
    );
    expect(digests.add(await stagedDigest(20, read)).size, script).toBe(distinct);
  }
  const unsure = undefined;
  expect(quickAnswers).toEqual([true, true, unsure, true, unsure, unsure, unsure, unsure, false, false]);
});
