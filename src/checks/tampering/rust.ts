import type { Node } from 'web-tree-sitter';
import { withSyntax } from '../../platform/syntax.ts';

/** An item with the attributes before it, which Rust's grammar makes its siblings. */
interface Unit {
  node: Node;
  attributes: string;
  start: number;
}

function unitsOf(parent: Node): Unit[] {
  const units: Unit[] = [];
  let attributes: Node[] = [];
  for (const node of parent.children.filter(({ type }) => !type.endsWith('comment'))) {
    if (node.type === 'attribute_item') attributes.push(node);
    else {
      const text = attributes.map((attribute) => attribute.text).join('');
      units.push({ node, attributes: text, start: (attributes[0] ?? node).startIndex });
      attributes = [];
    }
  }
  return units;
}

/** `#[test]`, `#[tokio::test]`, `#[cfg(test)]` and the like. */
export const TEST_ATTRIBUTE = /#\[(\w+::)*(rs)?test\b|#\[cfg\((all\(|any\()?test\b/;

const isTest = ({ attributes }: Unit) => TEST_ATTRIBUTE.test(attributes);
const moduleBody = ({ node }: Unit) => (node.type === 'mod_item' ? node.childForFieldName('body') : null);

/** The tests that live in a source file, in its inner modules too. */
function inlineTests(scope: Node): Unit[] {
  return unitsOf(scope).flatMap((unit) => {
    if (isTest(unit)) return [unit];
    const body = moduleBody(unit);
    return body ? inlineTests(body) : [];
  });
}

export const changesInlineTests = (before: string, after: string) =>
  withSyntax('rust', [before, after], (...roots) => {
    const [old, now] = roots.map((root) =>
      inlineTests(root)
        .map(({ attributes, node }) => attributes + node.text)
        .join(),
    );
    return old !== now;
  });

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
