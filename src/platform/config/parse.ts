import {
  findNodeAtLocation,
  getNodeValue,
  parseTree,
  printParseErrorCode,
  type Node,
  type ParseError,
} from 'jsonc-parser';
import { z } from 'zod';
import { UserConfig, WorkspaceConfig } from '../../contract/config.ts';
import { usageError } from '../errors.ts';
import { sentence } from '../sentence.ts';

const schemas = { user: UserConfig, project: WorkspaceConfig };
export type ConfigScope = keyof typeof schemas;

const MAX_NESTING = 100;

export const configJsonSchema = (scope: ConfigScope) => z.toJSONSchema(schemas[scope], { io: 'input' });

/** JSON with comments and trailing commas. An error gives file, line and key. */
export function parseConfig(file: string, text: string, scope: ConfigScope): UserConfig {
  const refuse = (offset: number, problem: string, fix: string) =>
    usageError('bad_config', `${file}:${text.slice(0, offset).split(/\r\n?|\n/).length}: ${problem}`, fix);

  if (nestsTooDeep(text))
    throw refuse(
      0,
      `nested more than ${MAX_NESTING} levels deep`,
      'Replace it with a JSON object of settings.',
    );
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const problem = printParseErrorCode(errors[0].error)
      .replaceAll(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    // A Windows path, as it is typed everywhere else.
    const fix = /escape character|unicode/.test(problem)
      ? 'Write each backslash twice, or use forward slashes in a path.'
      : 'Correct that line. The file is JSON in UTF-8, with double quotes; comments and trailing commas are fine.';
    throw refuse(errors[0].offset, `not valid JSON (${problem})`, fix);
  }
  if (!tree) return {};

  const repeated = repeatedKey(tree);
  if (repeated) throw refuse(repeated.offset, `"${repeated.value}" is set twice`, 'Keep one of the two.');

  // Either would make a path or a command differ, unseen, from what was typed.
  const mangled = findText(tree, /\uFFFD/);
  if (mangled) throw refuse(mangled.offset, `"${mangled.value}" is not UTF-8`, 'Save the file as UTF-8.');
  for (const key of ['verify', 'agent_command', 'mcp_servers']) {
    const pasted = findText(tree, /\u00A0/, key);
    if (pasted)
      throw refuse(pasted.offset, `"${key}" holds a no-break space`, 'Type a plain space in its place.');
  }

  const parsed = schemas[scope].safeParse(getNodeValue(tree));
  if (parsed.success) return parsed.data;
  const issue = plainest(parsed.error.issues[0]!);
  const unknown = issue.code === 'unrecognized_keys';
  const path = [...issue.path, ...(unknown ? issue.keys.slice(0, 1) : [])] as (string | number)[];
  const { offset } = findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)) ?? tree;
  const key = path.length > 0 ? `"${path.join('.')}"` : 'the top level';
  const problem = unknown
    ? `${key} is not a setting${scope === 'project' ? ' of a project' : ''}`
    : `${key}: ${issue.message}`;
  const meant =
    unknown && Object.keys(schemas[scope].shape).find((name) => letters(name) === letters(issue.keys[0]!));
  const fix =
    meant && meant !== path.at(-1)
      ? sentence`Write it as "${meant}".`
      : 'Correct or remove it. `chimera config schema` lists the settings.';
  throw refuse(offset, problem, fix);
}

const letters = (key: string) => key.toLowerCase().replaceAll(/[^a-z]/g, '');

/** A value that fits none of several shapes is only called invalid, so this takes the complaint of the nearest shape. */
function plainest(issue: z.core.$ZodIssue): z.core.$ZodIssue {
  if (issue.code === 'invalid_key') return { ...issue, message: issue.issues[0]!.message };
  if (issue.code !== 'invalid_union') return issue;
  const distance = (issues: z.core.$ZodIssue[]) =>
    issues.reduce((sum, { path }) => sum + (path.length > 0 ? 1 : 2), 0);
  const nearest = issue.errors.toSorted((a, b) => distance(a) - distance(b))[0]?.[0];
  return nearest ? plainest({ ...nearest, path: [...issue.path, ...nearest.path] }) : issue;
}

// The parser recurses, so this is checked first.
function nestsTooDeep(text: string) {
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\\n]|\\.)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)|[[\]{}]/g)) {
    if (token === ']' || token === '}') depth = Math.max(0, depth - 1);
    else if ((token === '[' || token === '{') && ++depth > MAX_NESTING) return true;
  }
  return false;
}

/** The first string that matches: anywhere, or below a key of that name. */
function findText(node: Node, pattern: RegExp, key?: string): Node | undefined {
  if (node.type === 'string') return !key && pattern.test(node.value) ? node : undefined;
  const reached = node.type === 'property' && node.children?.[0]?.value === key;
  return node.children
    ?.values()
    .map((child) => findText(child, pattern, reached ? undefined : key))
    .find(Boolean);
}

function repeatedKey(node: Node): Node | undefined {
  const seen = new Set<string>();
  for (const child of node.children ?? []) {
    const key = child.type === 'property' ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    if (key) seen.add(key.value);
    const deeper = repeatedKey(child);
    if (deeper) return deeper;
  }
  return undefined;
}
