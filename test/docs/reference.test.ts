import { expect, test } from 'vitest';
import { PARTS, referencePages } from '../../scripts/reference/pages.js';

const pages = referencePages();

test('the generated reference matches the commands, the config and the routes', () => {
  for (const { file, text, fresh } of pages)
    expect.soft(text, `${file} is stale. Run \`npm run docs\`, and commit the result.`).toBe(fresh);
});

test('each generated part is on a page', () => {
  const manual = pages.map(({ text }) => text).join('');
  expect(Object.keys(PARTS).filter((name) => !manual.includes(`<!-- generated: ${name} -->`))).toEqual([]);
});

test('each key and field says what it means', () => {
  const blank = pages.flatMap(({ fresh }) => fresh.match(/^\| `[\w.]+` \| .+ \|  \|$/gm) ?? []);
  expect(blank, 'Add a `.describe()` in src/contract/, then run `npm run docs`.').toEqual([]);
});
