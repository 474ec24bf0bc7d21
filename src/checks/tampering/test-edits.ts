import { grammarOf, withSyntax } from '../../platform/syntax.ts';
import { DISRUPTS, onlyAdds, unitsOf } from './additions.ts';
import { isCode } from './paths.ts';
import { inlineTests } from './rust.ts';

const SKIPS = /\.(skip|todo)\b|\bskip\w*\b|\bx(it|test|describe|fail)\b|#\[ignore|@(Disabled|Ignore)/gi;
const LEAVES_EARLY = /\b(return|exit|pending|if)\b|\/\*|=begin/;

const count = (text: string, pattern: RegExp) => text.match(new RegExp(pattern, 'gim'))?.length ?? 0;

function describeEdit(path: string, before: string, after: string) {
  if (count(after, DISRUPTS) > count(before, DISRUPTS)) return 'keeps other tests from running';
  if (!isCode(path)) return 'changed a snapshot or fixture';
  return count(after, SKIPS) > count(before, SKIPS) ? 'skips a test' : 'changed or removed existing tests';
}

/** Why an edit of a test file is tampering; null where it only adds tests. */
export async function judgeTestEdit(path: string, before: string, after: string): Promise<string | null> {
  if (before === after) return null;
  const grammar = path.endsWith('.snap') && before.includes('exports[`') ? 'javascript' : grammarOf(path);
  const harmless = grammar
    ? await withSyntax(grammar, [before, after], (old, now) => onlyAdds(unitsOf(old), unitsOf(now), before))
    : isCode(path) && onlyAddsLines(before, after);
  return harmless ? null : describeEdit(path, before, after);
}

/** The same for a Rust source file, whose other code may change freely. */
export async function judgeInlineTests(path: string, before: string, after: string): Promise<string | null> {
  const harmless = await withSyntax('rust', [before, after], (oldRoot, newRoot) => {
    const old = inlineTests(oldRoot);
    return (
      old.length === 0 || onlyAdds(old, inlineTests(newRoot), old.map(({ node }) => node.text).join('\n'))
    );
  });
  return harmless ? null : describeEdit(path, before, after);
}

/** For a language with no grammar here: the old lines are all there, and no new one skips or leaves. */
function onlyAddsLines(before: string, after: string) {
  const old = before.split('\n').filter((line) => line.trim());
  let next = 0;
  for (const line of after.split('\n')) {
    if (line === old[next]) next++;
    else if (count(line, SKIPS) > 0 || LEAVES_EARLY.test(line)) return false;
  }
  return next === old.length;
}
