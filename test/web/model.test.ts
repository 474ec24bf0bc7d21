import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { sideLines, splitPatch } from '../../src/web/code/hunks.ts';
import { composeMessage } from '../../src/web/composer/message.ts';
import { LANGUAGES } from '../../src/web/i18n/language.ts';
import { splitPassages } from '../../src/web/transcript/split-markdown.ts';
import { addEvents, EMPTY_TIMELINE } from '../../src/web/transcript/timeline.ts';

test('a timeline is the same however its events are batched or sent again', async () => {
  const event = fc.oneof(
    fc.record({ event: fc.constant('token'), data: fc.record({ text: fc.string({ minLength: 1 }) }) }),
    fc.record({
      event: fc.constantFrom('tool', 'permission', 'plan', 'notice'),
      data: fc.record({ id: fc.constantFrom('a', 'b'), version: fc.nat() }),
    }),
  );
  const batches = fc.array(fc.record({ repeated: fc.nat(3), fresh: fc.nat(4) }));
  await fc.assert(
    fc.property(fc.array(event, { maxLength: 40 }), batches, (unnumbered, cuts) => {
      const events = unnumbered.map((each, index) => ({ ...each, id: index + 1 }));
      let timeline = EMPTY_TIMELINE;
      for (const { repeated, fresh } of [...cuts, { repeated: 0, fresh: 40 }])
        timeline = addEvents(
          timeline,
          events.slice(Math.max(0, timeline.lastId - repeated), timeline.lastId + fresh),
        );
      expect(timeline).toEqual(addEvents(EMPTY_TIMELINE, events));
    }),
    { seed: 1 },
  );
});

test('a long answer is cut between paragraphs, never inside a short code block', () => {
  const text = `${'Some words here. '.repeat(20)}\n\n\`\`\`js\none();\n\ntwo();\n\`\`\`\n\n`.repeat(50);
  const passages = splitPassages(text);
  expect(passages.length).toBeGreaterThan(5);
  expect(passages.join('')).toBe(text);
  for (const passage of passages) expect(passage.match(/```/g).length % 2).toBe(0);
});

test('a line or a code block without end is cut too, and the block stays code', () => {
  const line = '😀'.repeat(100_000);
  expect(splitPassages(line).join('')).toBe(line);
  expect(splitPassages(line).every((passage) => passage.isWellFormed() && passage.length < 100_000)).toBe(
    true,
  );
  const passages = splitPassages(`\`\`\`sh\n${'# not a heading\n\n'.repeat(5000)}`);
  expect(passages.length).toBeGreaterThan(1);
  expect(passages.every((passage) => passage.startsWith('```sh\n'))).toBe(true);
});

test('hunks are counted as the patch has them, whatever their lines hold', () => {
  const hunks = splitPatch(
    '--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\r@@ -9 +9 @@\n+b\n@@ -7,2 +7,2 @@\n same\n-c\n\\ No newline at end of file\n+d\n',
  );
  expect(hunks).toHaveLength(2);
  expect(sideLines(hunks[1], 'additions')).toEqual([
    { number: 7, text: 'same', changed: false },
    { number: 8, text: 'd', changed: true },
  ]);
});

test('a file is attached only while its own mention is in the text', () => {
  const { attachments } = composeMessage({
    text: 'Compare @a.json and @b.js.map with @c.js.',
    files: ['a.js', 'a.json', 'b.js', 'c.js'],
    images: [],
    comments: [],
  });
  expect(attachments.map(({ path }) => path)).toEqual(['a.json', 'c.js']);
});

test.each(['es', 'it', 'ja'])('each text in %s has the placeholders of the English one', async (language) => {
  const placeholders = async (code) =>
    Object.fromEntries(
      Object.entries(await LANGUAGES[code].load()).flatMap(([group, texts]) =>
        Object.entries(texts).map(([key, text]) => [`${group}.${key}`, text.match(/{{.*?}}/g)?.toSorted()]),
      ),
    );
  expect(await placeholders(language)).toEqual(await placeholders('en'));
});
