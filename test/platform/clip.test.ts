import { expect, test } from 'vitest';
import { clipBetweenWords, clipEnd, clipMiddle, Excerpt } from '../../src/platform/text/clip.ts';

const SECRET = 'sk-0123456789';
const text = `${SECRET} `.repeat(40);

function excerptOf(whole, limit, pieceLength) {
  const excerpt = new Excerpt(limit, limit);
  for (let at = 0; at < whole.length; at += pieceLength) excerpt.add(whole.slice(at, at + pieceLength));
  return excerpt.text;
}

test.each([
  ['a whole text', (limit) => clipBetweenWords(text, 2 * limit)],
  ['one that comes in pieces', (limit) => excerptOf(text, limit, 7)],
])('%s is never cut inside a word, and the gap is counted', (_, clip) => {
  for (let limit = 20; limit < 60; limit++) {
    const [head, gap, tail] = clip(limit).split('\n');
    expect(new Set(`${head} ${tail}`.match(/\S+/g))).toEqual(new Set([SECRET]));
    expect(gap).toBe(`[… ${text.length - head.length - tail.length} characters left out …]`);
  }
});

test('a text that just fits stays whole', () => {
  const { length } = text;
  const clips = [clipEnd, clipMiddle, clipBetweenWords].map((clip) => clip(text, length));
  expect(new Set([...clips, excerptOf(text, length / 2, 7)])).toEqual(new Set([text]));
});

test('no cut leaves half of a surrogate pair', () => {
  for (const clip of [clipEnd, clipMiddle, clipBetweenWords])
    for (const limit of [5, 6, 7]) expect(clip('😀'.repeat(20), limit).isWellFormed()).toBe(true);
});
