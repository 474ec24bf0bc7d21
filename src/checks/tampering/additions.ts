import type { Node } from 'web-tree-sitter';
import { anyLine } from '../report.ts';

/** A node with the attributes before it, which Rust's grammar makes its siblings. */
export interface Unit {
  node: Node;
  attributes: string;
  start: number;
}

/** Wherever it stands, this silences or replaces other tests. */
export const DISRUPTS = anyLine(
  /\b(test|it|describe|suite|context)(\.\w+)*(\.only\b|\[['"`]only)|['"`],\s*\{[^{}]{0,200}\bonly:\s*true/,
  /^\s*f(it|describe)\(['"`]/,
  /\bprocess\.exit\(0?\)|\b(os\._exit|pytest\.exit)\(|\bfunc TestMain\(|\bos\.Exit\(0\)/,
  /\b(assert|expect|TestCase|pytest)\.[\w.]+\s*=[^=]/,
);

const REACHES_OTHER_TESTS =
  /\b(vi|jest)\.(mock|hoisted)\(|\bautouse\s*=|@(Before|After)\w*|allow_module_level/;
const HOOK_NAME =
  /^(set_?up|tear_?down|pytest_|pytestmark$|load_tests$|collect_ignore|__|init$|run$|skipTest$|assert|fail)/i;
const TEST_CALL = /^(await\s+)?(\w+\.)?(test|it|describe|suite|context|specify|Run)(\.\w+)*\s*[(`]/;
const ASSERTION = /^(await\s+)?((self|t|Assertions|Assert)\.)?(assert\w*|expect|require\.[A-Z]\w*)\b[\s.(!]/;
const SNAPSHOT_ENTRY = /^exports\[`[^]*?`\]/;
const CASE_TABLE = /parametrize|\.(each|for)\b|\b\w*(cases|tests|table|examples)\b/i;
const DIRECTIVE = /^\/\/\s*(go:build|\+build)|@(jest|vitest)-environment|@ts-(nocheck|ignore)/;

export function unitsOf(parent: Node): Unit[] {
  const units: Unit[] = [];
  let attributes: Node[] = [];
  for (const node of parent.children) {
    // An import gains brackets when it gains a second name.
    if (/^[()]$/.test(node.type) && parent.type.startsWith('import')) continue;
    if (node.type === 'import_spec_list') units.push(...unitsOf(node));
    else if (node.type === 'attribute_item') attributes.push(node);
    else if (node.type.endsWith('comment') ? DIRECTIVE.test(node.text) : !/^[,;]$/.test(node.type)) {
      const text = attributes.map((attribute) => attribute.text).join('');
      units.push({ node, attributes: text, start: (attributes[0] ?? node).startIndex });
      attributes = [];
    }
  }
  return units;
}

/**
 * Whether `after` keeps all of `before`, in order, and gains only what cannot change how the old tests
 * end: whole tests, assertions, table rows, and definitions of names that `oldText` never uses.
 */
export function onlyAdds(before: Unit[], after: Unit[], oldText: string): boolean {
  const oldNames = new Set(oldText.match(/[\p{L}\p{N}_$]+/gu));
  let oldIdentifiers: Set<string> | undefined;

  function grows(old: Unit[], now: Unit[]): boolean {
    let next = 0;
    for (const unit of now) {
      if (next < old.length && keeps(old[next]!, unit)) next++;
      else if (!isHarmless(unit)) return false;
    }
    return next === old.length;
  }

  function keeps({ node: old, attributes }: Unit, { node, ...unit }: Unit): boolean {
    if (old.type !== node.type || attributes !== unit.attributes) return false;
    if (old.text === node.text) return true;
    if (old.type.includes('string')) return old.text.replaceAll('"', "'") === node.text.replaceAll('"', "'");
    return old.childCount > 0 && grows(unitsOf(old), unitsOf(node));
  }

  function isHarmless({ node, attributes }: Unit): boolean {
    const { text } = node;
    if (node.hasError || DISRUPTS.test(text) || REACHES_OTHER_TESTS.test(attributes + text)) return false;
    if (node.type === 'assert_statement' || isTableRow(node)) return true;
    const loop = loopBody(node);
    if (loop) return loop.every(({ node: step }) => /^[{}]$/.test(step.type) || isLoopStep(step));
    if (node.type === 'expression_statement') {
      const snapshot = SNAPSHOT_ENTRY.exec(text);
      if (snapshot) return !oldText.includes(snapshot[0]);
      // `assert.equal = …` starts like an assertion.
      const assigns = node.firstNamedChild?.type.includes('assignment');
      if (!assigns && (TEST_CALL.test(text) || ASSERTION.test(text))) return true;
      if (node.firstNamedChild?.type === 'string') return true;
    }
    const names = definedNames(node);
    return names.length > 0 && names.every((name) => isNew(name, node));
  }

  /** What a loop declares ends with it. */
  function isLoopStep(node: Node): boolean {
    if (node.type === 'call_expression') return TEST_CALL.test(node.text) || ASSERTION.test(node.text);
    return (
      node.type === 'lexical_declaration' || isHarmless({ node, attributes: '', start: node.startIndex })
    );
  }

  function isNew(name: string, node: Node) {
    if (HOOK_NAME.test(name) && !/import|use_/.test(node.type + node.parent?.type)) return false;
    if (!oldNames.has(name)) return true;
    // The old text may use the word in passing, as a title or a property. Another class may hold the same method.
    if (/^test/i.test(name))
      return node.parent!.children.filter((n) => definedNames(n).includes(name)).length === 1;
    return !(oldIdentifiers ??= identifiersIn(before)).has(name);
  }

  return grows(before, after);
}

function identifiersIn(units: Unit[]) {
  const kinds = ['identifier', 'type_identifier', 'package_identifier', 'shorthand_property_identifier'];
  return new Set(units.flatMap(({ node }) => node.descendantsOfType(kinds).map(({ text }) => text)));
}

/** The steps of a JavaScript `for … of` or `forEach`, the usual ways to make a test of each case. */
function loopBody(node: Node): Unit[] | null {
  const call = node.type === 'expression_statement' ? node.firstNamedChild : null;
  const isForEach = call?.childForFieldName('function')?.childForFieldName('property')?.text === 'forEach';
  const loop = isForEach ? call.childForFieldName('arguments')?.firstNamedChild : node;
  const body = isForEach || node.type === 'for_in_statement' ? loop?.childForFieldName('body') : null;
  if (!body) return null;
  return body.type === 'statement_block'
    ? unitsOf(body)
    : [{ node: body, attributes: '', start: body.startIndex }];
}

function isTableRow({ parent }: Node) {
  if (!parent || !/^(array|list|literal_value|array_expression)$/.test(parent.type)) return false;
  let owner = parent.parent;
  while (
    owner &&
    /^(arguments|argument_list|composite_literal|expression_list|as_expression)$/.test(owner.type)
  )
    owner = owner.parent;
  return owner !== null && CASE_TABLE.test(owner.text.slice(0, parent.startIndex - owner.startIndex));
}

const IMPORT_LIST =
  /^(named_imports|import_clause|import_(from_)?statement|use_list|import_spec_list|object_pattern)$/;

/** Empty for anything but an import or a definition. */
function definedNames(node: Node): string[] {
  const field = (name: string) => node.childrenForFieldName(name).flatMap(boundNames);
  switch (node.type) {
    case 'import_statement':
    case 'import_from_statement':
      return node.childForFieldName('name')
        ? field('name')
        : node.namedChildren.filter(({ type }) => type === 'import_clause').flatMap(boundNames);
    case 'import_declaration':
      return node.namedChildren.flatMap(boundNames);
    case 'use_declaration':
      return field('argument');
    case 'export_statement':
    case 'decorated_definition':
    case 'expression_statement':
    case 'lexical_declaration':
    case 'variable_declaration':
    case 'field_declaration':
    case 'local_variable_declaration':
    case 'var_declaration':
    case 'const_declaration':
    case 'type_declaration':
      return node.namedChildren.flatMap(definedNames);
    case 'assignment':
    case 'short_var_declaration':
      return field('left');
    case 'let_declaration':
      return field('pattern');
    default:
      if (/_(declaration|definition|item|declarator)$|^(var|const|type)_spec$/.test(node.type))
        return field('name');
      return IMPORT_LIST.test(node.parent?.type ?? '') && node.isNamed ? boundNames(node) : [];
  }
}

function boundNames(node: Node): string[] {
  if (node.type.includes('identifier') && node.childCount === 0) return [node.text];
  if (node.type === 'dotted_name') return [node.lastNamedChild!.text];
  if (node.type === 'import_spec' && !node.childForFieldName('name'))
    return /(\w+)"$/.exec(node.text)?.slice(1) ?? [];
  // `a.b = …` and `a[b] = …` change something that exists.
  if (/^(attribute|subscript|string)$/.test(node.type)) return [];
  const bound = ['alias', 'list', 'name', 'value'].map((name) => node.childForFieldName(name)).find(Boolean);
  return bound ? boundNames(bound) : node.namedChildren.flatMap(boundNames);
}
