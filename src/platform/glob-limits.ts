import { usageError } from './errors.ts';
import { sentence } from './sentence.ts';
import { clipEnd } from './text/clip.ts';

const MAX_LENGTH = 1024;
const MAX_WILDCARDS = 4;
const MAX_ALTERNATIVES = 1000;

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** With every group as braces, and `*` for all that repeats. */
const asBraces = (syntax: string) =>
  syntax
    .replaceAll(/[*+!]\(/g, '?*{')
    .replaceAll('?(', '{,')
    .replaceAll(/(?<=[\])])\+/g, '*')
    .replaceAll('(', '{')
    .replaceAll(')', '}')
    .replaceAll('|', ',');

/** Each way through the braces, or null if there are too many. */
function alternatives(glob: string): string[] | null {
  const open: { starts: string[]; choices: string[] }[] = [];
  let current = [''];
  for (const [token] of (glob + '}'.repeat(count(glob, /\{/g))).matchAll(/[{},]|[^{},]+/g)) {
    const group = open.at(-1);
    if (token === '{') open.push({ starts: current, choices: [] });
    else if (group && /[,}]/.test(token)) group.choices.push(...current);
    else {
      current = current.map((start) => start + token);
      continue;
    }
    current = [''];
    if (token !== '}') continue;
    const { starts, choices } = open.pop()!;
    if (starts.length * choices.length > MAX_ALTERNATIVES) return null;
    current = starts.flatMap((start) => choices.map((choice) => start + choice));
  }
  return current;
}

function excessOf(glob: string) {
  if (glob.length > MAX_LENGTH) return `more than ${MAX_LENGTH} characters`;
  const syntax = glob.replaceAll(/\\./gs, '_');
  const ways = alternatives(asBraces(syntax));
  if (!ways) return `more than ${MAX_ALTERNATIVES} alternatives`;
  if (ways.some((way) => count(way, /\*{2,}/g) > MAX_WILDCARDS)) return `more than ${MAX_WILDCARDS} of **`;
  if (ways.some((way) => way.split('/').some((name) => count(name, /\*+/g) > MAX_WILDCARDS)))
    return `more than ${MAX_WILDCARDS} wildcards in one name`;
  return /[*+]\([^)]*[*+]|[*+][^(]*\)\+(?!\()/.test(syntax) ? 'a wildcard inside a repeated group' : null;
}

/** A glob becomes a regular expression, whose time grows with a power of its wildcards and which nothing can interrupt. */
export function checkGlob(glob: string, what: string): string {
  const excess = excessOf(glob);
  if (!excess) return glob;
  const shown = clipEnd(glob, 80);
  throw usageError(
    'bad_glob',
    sentence`${what} "${shown}" has ${excess}.`,
    'Use a simpler glob, or several short ones.',
  );
}
