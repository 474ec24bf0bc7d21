import { usageError } from './errors.ts';

const MAX_LENGTH = 1024;
const MAX_WILDCARDS = 4;
const MAX_ALTERNATIVES = 1000;

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** An upper bound on what the braces expand to. */
function alternatives(glob: string) {
  let total = 1;
  for (const [, inside] of glob.matchAll(/\{([^{}]*)/g)) {
    const [, from, to] = /^(-?\d+)\.\.(-?\d+)/.exec(inside!) ?? [];
    total *= from ? Math.abs(Number(to) - Number(from)) + 1 : inside!.split(',').length;
  }
  return total;
}

function excessOf(glob: string) {
  if (glob.length > MAX_LENGTH) return `more than ${MAX_LENGTH} characters`;
  const syntax = glob.replaceAll(/\\./gs, '_');
  if (alternatives(syntax) > MAX_ALTERNATIVES) return `more than ${MAX_ALTERNATIVES} alternatives`;
  if (count(syntax, /\*{2,}/g) > MAX_WILDCARDS) return `more than ${MAX_WILDCARDS} of **`;
  if (syntax.split(/[/,]/).some((name) => count(name, /\*+|[\])]\+|\+\(/g) > MAX_WILDCARDS))
    return `more than ${MAX_WILDCARDS} wildcards in one name`;
  return /[*+]\([^)]*[*+]|[*+][^(]*\)\+/.test(syntax) ? 'a wildcard inside a repeated group' : null;
}

/** A glob becomes a regular expression, whose time grows with a power of its wildcards and which nothing can interrupt. */
export function checkGlob(glob: string, what: string): string {
  const excess = excessOf(glob);
  if (!excess) return glob;
  const shown = glob.length > 80 ? `${glob.slice(0, 80)}…` : glob;
  throw usageError(
    'bad_glob',
    `${what} "${shown}" has ${excess}.`,
    'Use a simpler glob, or several short ones.',
  );
}
