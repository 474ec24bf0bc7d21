import ignore, { type Ignore } from 'ignore';

/** A longer rule matches no path, and a far longer one cannot be compiled. */
const LONGEST_RULE = 4096;

/** The compiled rules of one `.gitignore` or the like. */
export interface IgnoreFile {
  rules: Ignore;
  /** No rule matches a file or folder whose name fails this. One test spares most files a hundred. */
  names: RegExp;
}

export const newRules = () => ignore({ ignorecase: false, allowRelativePaths: true });

export function parseIgnoreFile(text: string): IgnoreFile {
  const lines = text.split(/\r?\n/).filter(({ length }) => length <= LONGEST_RULE);
  const patterns = lines.filter((line) => line !== '' && !line.startsWith('#')).map(longestLiteral);
  // Apart, since those that hold only at the start are then not tried at each character.
  const { first = [], anywhere = [] } = Object.groupBy(patterns, (each) =>
    each.startsWith('^') ? 'first' : 'anywhere',
  );
  const names = new RegExp([`^(?:${['(?!)', ...first].join('|')})`, ...anywhere].join('|'));
  return { rules: newRules().add(lines), names };
}

/** A pattern for the longest plain text that the name of each path that `rule` matches must hold. */
function longestLiteral(rule: string): string {
  // After a bracket or a backslash, a slash may not be what it seems.
  if (/[[\\].*\//s.test(rule)) return '';
  const name = rule
    .replace(/^!|\/\s*$/g, '')
    .split('/')
    .at(-1)!;
  const literals = name.split(/\[.*|\\.?|[*?\s]/s);
  const longest = literals.reduce((best, { length }, at) => (length > literals[best]!.length ? at : best), 0);
  return (
    (longest === 0 ? '^' : '') +
    RegExp.escape(literals[longest]!) +
    (longest === literals.length - 1 ? '$' : '')
  );
}
