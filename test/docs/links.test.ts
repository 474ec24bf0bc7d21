import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/cli.ts';

const find = (...patterns) => globSync(patterns, { cwd: CHECKOUT }).map((file) => join(CHECKOUT, file));
const PAGES = find('*.md', '{docs,src}/**/*.md');

function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(page, 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** As GitHub names a heading. */
const anchorOf = ({ text }) =>
  text
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');

const ANCHORS = new Map(PAGES.map((page) => [page, tokensOf(page, 'heading').map(anchorOf)]));
const LINKS = PAGES.flatMap((page) =>
  tokensOf(page, 'link', 'image')
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#');
      return { page, href, anchor, file: path ? join(dirname(page), path) : page };
    }),
);

test('every relative link and anchor in the docs resolves', () => {
  const broken = LINKS.filter(
    ({ file, anchor }) => !existsSync(file) || (anchor && !ANCHORS.get(file)?.includes(anchor)),
  );
  expect(LINKS.length).toBeGreaterThan(0);
  expect(broken.map(({ page, href }) => `${page}: ${href}`)).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const linked = LINKS.filter(({ page }) => page === join(CHECKOUT, 'README.md')).map(({ file }) => file);
  expect(find('docs/**/*.md').filter((page) => !linked.includes(page))).toEqual([]);
});

test('every page that the code names exists', () => {
  const named = find('{bench,bin,scripts,src}/**/*.{js,ts,tsx}', '.ci/run').flatMap(
    (file) => readFileSync(file, 'utf8').match(/(?<![\w/])docs\/[\w/-]+\.md/g) ?? [],
  );
  expect(named).toContain('docs/ci.md');
  expect(named.filter((page) => !existsSync(join(CHECKOUT, page)))).toEqual([]);
});
