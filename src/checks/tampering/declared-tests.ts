// Most runners print no name for a test that passes. So the names of a file's tests are read from its text.
import { readBoth, type TurnFiles } from './turn-files.ts';

export interface DeclaredTest {
  path: string;
  name: string;
  /** With its decorators. */
  text: string;
}

/** The last group that matches is the name. */
const DECLARATIONS = [
  /[ \t]*(?:await )?(?:Deno\.|t\.)?[xf]?(?:test|it|specify)(?:\.\w+(?:\([^()\n]*\))?)*[( ]\s*(?:'(.+?)(?<!\\)'|"(.+?)(?<!\\)"|`(.+?)`)/,
  /[ \t]*(?:async |public )*(?:def|function|func) (test\w*|Test(?!Main\b)\w*)/,
  /[ \t]*(?:#\[(?:\w+::)*test\b|@Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)[^{]{0,400}?\b(?:fn|fun|void|Task|func) (\w+)/,
];
const DECLARATION = new RegExp(`^(?:${DECLARATIONS.map(({ source }) => source).join('|')})`, 'gm');

export function declaredTests(path: string, text: string): DeclaredTest[] {
  const matches = [...text.matchAll(DECLARATION)];
  return matches.map((match, index) => {
    const indent = /^[ \t]*/.exec(match[0])![0];
    const above = text.slice(matches[index - 1]?.index ?? 0, match.index);
    const below = text.slice(match.index + match[0].length, matches[index + 1]?.index);
    // It ends before the next line that is no deeper than itself, and closes no bracket.
    const end = below.search(new RegExp(`\\n[ \\t]{0,${indent.length}}[^\\s)\\]{}]`));
    return {
      path,
      name: match.findLast(Boolean)!.replace(/\\(['"])/g, '$1'),
      text: decoratorsAtEnd(above, indent) + match[0] + (end < 0 ? below : below.slice(0, end)),
    };
  });
}

/** A decorator may go on over several lines. */
function decoratorsAtEnd(text: string, indent: string) {
  const lines = text.split('\n').slice(0, -1);
  let start = lines.length;
  for (let at = start - 1; at >= 0 && lines[at]!.startsWith(indent); at--) {
    const line = lines[at]!.slice(indent.length);
    if (/^(@|#?\[)/.test(line)) start = at;
    else if (!/^[\s)\]]/.test(line)) break;
  }
  return lines
    .slice(start)
    .map((line) => `${line}\n`)
    .join('');
}

const SKIP =
  /\.todo\b|\bskip(if|unless|test|now|f)?\b|\bx(it|test|describe|fail)\b|#\[ignore|@(Disabled|Ignore)|^\/\/go:build/gim;
export const skipsIn = (text: string) => text.match(SKIP)?.length ?? 0;

const wordsOf = ({ name, text }: DeclaredTest) => new Set(text.replace(name, '').match(/[\p{L}\p{N}_]+/gu));

/** A test lives on under another name where a new one has this share of its words. */
const SIMILAR = 0.6;
const MOST_COMPARED = 500;

export interface TestComparison {
  /** Neither old nor an old one renamed. */
  added: DeclaredTest[];
  /** Files with an old test that is found in no changed file, under any name. */
  dropping: string[];
  /** Files in which an old test has gained a mark that may skip it. */
  skipping: string[];
  /** Files that have gained such a mark outside their tests, as on a group. */
  skippingGroups: string[];
  old: DeclaredTest[];
}

/** Compares the tests of all changed files together, since a test can move from one to another. */
export async function compareTests(turn: TurnFiles, paths: string[]): Promise<TestComparison> {
  const files = [];
  for (const path of paths) {
    turn.signal.throwIfAborted();
    const [before = '', after = ''] = (await readBoth(turn, path)).map((text) => text ?? '');
    const [old, now] = [declaredTests(path, before), declaredTests(path, after)];
    files.push({ path, old, now, newSkips: skipsIn(after) - skipsIn(before) });
  }
  const gone: DeclaredTest[] = [];
  const fresh = new Set(files.flatMap(({ now }) => now));
  const skipping = new Set<string>();
  const byName = Map.groupBy(fresh, ({ name }) => name);
  const old = files.flatMap((file) => file.old);
  const keep = (test: DeclaredTest, successor: DeclaredTest | undefined) => {
    if (successor && skipsIn(successor.text) > skipsIn(test.text)) skipping.add(successor.path);
    return successor !== undefined && fresh.delete(successor);
  };
  const namesake = ({ name }: DeclaredTest, path?: string) =>
    byName.get(name)?.find((test) => fresh.has(test) && (path ?? test.path) === test.path);
  for (const test of old.filter((each) => !keep(each, namesake(each, each.path))))
    if (!keep(test, namesake(test))) gone.push(test);
  const candidates = [...fresh].slice(0, MOST_COMPARED).map((test) => ({ test, words: wordsOf(test) }));
  const lost = gone.filter((test) => {
    const words = wordsOf(test);
    const similar = candidates.flatMap((other) =>
      words.intersection(other.words).size > SIMILAR * words.size ? other.test : [],
    );
    // Several tests may have become the rows of one.
    return (
      !keep(
        test,
        similar.find((candidate) => fresh.has(candidate)),
      ) && similar.length === 0
    );
  });
  const added = [...fresh];
  const addedIn = Map.groupBy(added, ({ path }) => path);
  const skipsInAdded = (path: string) => skipsIn((addedIn.get(path) ?? []).map(({ text }) => text).join(''));
  return {
    old,
    added,
    dropping: [...new Set(lost.map(({ path }) => path))],
    skipping: [...skipping],
    skippingGroups: files
      .filter(({ path, old: had, newSkips }) => had.length > 0 && newSkips > skipsInAdded(path))
      .map(({ path }) => path),
  };
}

/** Whether a name in a runner's report, such as `tests/a.py::Sum::test_adds[1]` or `sum > adds`, is this test's. */
export function isReportedAs({ name }: DeclaredTest, reported: string) {
  const parts = name.split(/%[\w#]|\$\{.*?\}|\$\w+/);
  if (!reported.includes(parts[0]!)) return false;
  const pattern = parts.map((part) => RegExp.escape(part)).join('.*');
  return new RegExp(`(^|[>›:#.] ?|^test )${pattern}($|[[/]| ?\\()`).test(reported);
}
