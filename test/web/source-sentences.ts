import { globSync, readFileSync } from 'node:fs';
import { join, matchesGlob } from 'node:path';
import { parseSync } from 'vite';

const SOURCE = join(import.meta.dirname, '../../src');

/** What these say goes to a terminal, an editor or a document, and never to the screen. */
const NOT_FOR_THE_SCREEN = [
  '{web,cli,bridge,client,contract}/**',
  'turns/{report/**,slash-commands.ts}',
  'terminals/{ui-text,ui-commands,ui-process,agents/claude,agents/gemini}.ts',
  'server/{server,screen,token}.ts',
  'executors/acp/demo/**',
  'tasks/resolve-message.ts',
  // The screen words the posture line from its facts.
  'sandbox/posture.ts',
];
/** These speak mostly to a model, so only what they give to a field or function below counts. */
const FOR_A_MODEL =
  '{turns/digest.ts,executors/native/{tools/*,prompts.ts,history.ts,untrusted.ts,run-calls.ts}}';
const SHOWN_FIELDS = new Set(['message', 'fix', 'reason', 'notes', 'needsPerson', 'refusal']);
const SHOWING_FUNCTIONS = new Set(['usageError', 'notFound', 'executorError', 'notice', 'notify']);
/** Under these keys stands text for a model or for the API's reference. */
const OTHER_READERS = new Set(['description', 'summary', 'also']);

const hasWords = (code) => /[A-Za-z]{2}[:,]? | [a-z]{2}/.test(code);
const looksLikeSentence = (code) => /^[A-Z{`"][^]*\.$/.test(code);

const codeOf = ({ quasis }) =>
  quasis.map(({ value }, index) => (index ? `{${index - 1}}` : '') + value.cooked).join('');

/** `shown`: the node stands where a sentence is expected, whatever it looks like. */
function* sentencesUnder(node, shown, byLooks) {
  const name = node.callee?.name ?? node.callee?.property?.name ?? node.key?.name;
  if (node.callee ? /^((Type|Range)?Error|describe)$/.test(name) : OTHER_READERS.has(name)) return;
  const tagged = node.type === 'TaggedTemplateExpression';
  const template = tagged ? node.quasi : node.type === 'TemplateLiteral' && node;
  const code = template ? codeOf(template) : node.value;
  const showsChildren = node.callee
    ? SHOWING_FUNCTIONS.has(name)
    : SHOWN_FIELDS.has(name) || (shown && /^(Conditional|Logical)Expression$/.test(node.type));
  const children = template ? template.expressions : Object.values(node).flat();
  const inner = children.flatMap((child) =>
    child?.type ? [...sentencesUnder(child, showsChildren, byLooks)] : [],
  );
  yield* inner;
  if (typeof code !== 'string') return;
  const untagged = !tagged && template && children.length > 0;
  const isShownField = (value) => SHOWN_FIELDS.has(value.name ?? value.property?.name);
  // One that only joins others needs the tag, and no translation.
  const joins =
    untagged &&
    /^\{\d\}( \{\d\})+$/.test(code) &&
    (shown || (byLooks && (inner.length > 0 || children.some(isShownField))));
  const says = hasWords(code) && (shown || (byLooks && looksLikeSentence(code)));
  if (tagged ? node.tag.name === 'sentence' : joins || says) yield { code, start: node.start, untagged };
}

/** The sentences in the source that can reach the screen. `untagged`: it has values, and no `sentence` tag. */
export const sourceSentences = () =>
  globSync('**/*.ts', { cwd: SOURCE, exclude: NOT_FOR_THE_SCREEN }).flatMap((file) => {
    const { program } = parseSync(file, readFileSync(join(SOURCE, file), 'utf8'));
    const byLooks = !matchesGlob(file, FOR_A_MODEL);
    return [...sentencesUnder(program, false, byLooks)].map((found) => ({ file, ...found }));
  });
