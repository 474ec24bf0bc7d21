import { globSync, readFileSync } from 'node:fs';
import { join, matchesGlob } from 'node:path';
import { parseSync } from 'vite';

const SOURCE = join(import.meta.dirname, '../../src');

/** What these say goes to a terminal, an editor or a document, and never to the screen. */
const NOT_FOR_THE_SCREEN = [
  '{web,cli,bridge,client,contract}/**',
  'turns/{report/**,slash-commands.ts}',
  'server/{server,screen,token}.ts',
  'executors/acp/demo/**',
  // The screen words the posture line from its facts.
  'sandbox/posture.ts',
];
/** These speak mostly to a model, so only what they give to a field or function below counts. */
const FOR_A_MODEL = '{turns/digest.ts,executors/native/{tools/*,prompts.ts,history.ts,untrusted.ts,gate.ts}}';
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
  if (typeof code === 'string') {
    const counts = tagged ? node.tag.name === 'sentence' : shown || (byLooks && looksLikeSentence(code));
    const untagged = !tagged && template && template.expressions.length > 0;
    // One that only joins others needs the tag, and no translation.
    if (counts && (hasWords(code) || tagged || (untagged && /^\{\d\}( \{\d\})+$/.test(code))))
      yield { code, start: node.start, untagged };
  }
  const showsChildren = node.callee
    ? SHOWING_FUNCTIONS.has(name)
    : SHOWN_FIELDS.has(name) || (shown && /^(Conditional|Logical)Expression$/.test(node.type));
  for (const child of template ? template.expressions : Object.values(node).flat())
    if (child?.type) yield* sentencesUnder(child, showsChildren, byLooks);
}

/** The sentences in the source that can reach the screen. `untagged`: it has values, and no `sentence` tag. */
export const sourceSentences = () =>
  globSync('**/*.ts', { cwd: SOURCE, exclude: NOT_FOR_THE_SCREEN }).flatMap((file) => {
    const { program } = parseSync(file, readFileSync(join(SOURCE, file), 'utf8'));
    const byLooks = !matchesGlob(file, FOR_A_MODEL);
    return [...sentencesUnder(program, false, byLooks)].map((found) => ({ file, ...found }));
  });
