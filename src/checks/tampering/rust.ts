import type { Node } from 'web-tree-sitter';
import { withSyntax } from '../../platform/syntax.ts';
import { type Unit, unitsOf } from './additions.ts';

/** `#[test]`, `#[tokio::test]`, `#[cfg(test)]` and the like. */
export const TEST_ATTRIBUTE = /#\[(\w+::)*(rs)?test\b|#\[cfg\((all\(|any\()?test\b/;

const isTest = ({ attributes }: Unit) => TEST_ATTRIBUTE.test(attributes);
const moduleBody = ({ node }: Unit) => (node.type === 'mod_item' ? node.childForFieldName('body') : null);

/** The tests that live in a source file, in its inner modules too. */
export function inlineTests(scope: Node): Unit[] {
  return unitsOf(scope).flatMap((unit) => {
    if (isTest(unit)) return [unit];
    const body = moduleBody(unit);
    return body ? inlineTests(body) : [];
  });
}

/** The new source with its tests replaced by the old ones, module by module. */
export const withOldInlineTests = (before: string, after: string) =>
  withSyntax('rust', [before, after], (oldRoot, newRoot) => {
    function splice(old: Node | null, scope: Node, start: number, end: number): string {
      const oldUnits = old ? unitsOf(old) : [];
      let text = '';
      for (const unit of unitsOf(scope)) {
        const body = moduleBody(unit);
        if (isTest(unit)) {
          text += after.slice(start, unit.start);
          start = unit.node.endIndex;
        } else if (body) {
          const name = unit.node.childForFieldName('name')?.text;
          const twin = oldUnits.find(
            (it) => !isTest(it) && moduleBody(it) && it.node.childForFieldName('name')?.text === name,
          );
          text += after.slice(start, body.startIndex);
          start = body.endIndex - 1;
          text += splice(twin ? moduleBody(twin) : null, body, body.startIndex, start);
        }
      }
      const tests = oldUnits.filter(isTest).map((unit) => before.slice(unit.start, unit.node.endIndex));
      return [text + after.slice(start, end), ...tests, ''].join('\n');
    }
    return splice(oldRoot, newRoot, 0, after.length);
  });
