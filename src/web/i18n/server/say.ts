import type { ErrorInfo } from '../../../client/index.ts';
import { CONTROLS } from './controls.ts';

/** By English sentence, in which `{}` stands for what varies and `$1`, `$2` put it back: Spanish, Italian, Japanese. */
export type Sentences = Record<string, [es: string, it: string, ja: string]>;
const COLUMNS = ['es', 'it', 'ja'];

const escape = (text: string) => text.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);

/** A sentence is looked for where one can begin, and a `{}` is bounded: the text may hold an agent's long output. */
const rule = (sentence: string, replacement: string): [RegExp, string] => [
  new RegExp(`(?<=^|[.。] |[)。] ?)${sentence.split('{}').map(escape).join('(.{1,1000}?)')}`, 'g'),
  replacement,
];

const controlRules = Object.entries(CONTROLS).map((entry) => rule(...entry));
let rules = controlRules;

export async function loadSentences(language: string) {
  const column = COLUMNS.indexOf(language);
  const tables =
    column < 0
      ? []
      : await Promise.all([import('./errors.ts'), import('./fixes.ts'), import('./reasons.ts')]);
  const rows = tables.flatMap(({ SENTENCES }) => Object.entries(SENTENCES));
  rules = [...controlRules, ...rows.map(([english, others]) => rule(english, others[column]!))];
}

/** Text from the server, in the screen's words and language. What is not known stays as it came. */
export const say = (text: string) =>
  rules.reduce((said, [pattern, replacement]) => said.replace(pattern, replacement), text).trimEnd();

export const sayError = ({ message, fix }: ErrorInfo) => `${say(message)} ${say(fix)}`;
