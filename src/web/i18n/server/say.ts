// The server speaks English, and sends the code and parameters of each sentence that has any.
// By code, `translations/` has the other languages, and `controls.json` has the English wording for
// advice that names a flag where the screen has a control.
import type { ErrorInfo, Sentence } from '../../../client/index.ts';
import controls from './controls.json';

type Translations = Record<string, Record<string, string>>;
const translationFiles = import.meta.glob<Translations>('./translations/*.json', { import: 'default' });

/** By code, in the current language. */
let wordings = new Map(Object.entries(controls));
/** By English text. */
const received = new Map<string, Sentence>();

const fill = (wording: string, params: string[]) =>
  wording.replace(/\{(\d+)\}/g, (mark, index) => params[index] ?? mark);

export async function loadSentences(language: string) {
  const files = await Promise.all(
    language === 'en' ? [] : Object.values(translationFiles).map((load) => load()),
  );
  const translated = files.flatMap(Object.entries<Record<string, string>>);
  wordings = new Map([
    ...Object.entries(controls),
    ...translated.map(([code, languages]) => [code, languages[language] ?? code] as const),
  ]);
}

export function receiveSentence(sentence: Sentence) {
  const text = fill(sentence.code, sentence.params);
  // A parameter is said in turn, which ends only if it is shorter than its sentence.
  if (sentence.params.every(({ length }) => length < text.length)) received.set(text, sentence);
}

/** Text from the server, in the screen's words and language. Text with no known code stays as it came. */
export function say(text: string): string {
  const { code, params } = received.get(text) ?? { code: text, params: [] };
  const wording = wordings.get(code) ?? code;
  return fill(wording, params.map(say));
}

/** Whether a text, or a sentence within it, was made with this code. */
export function hasCode(text: string, code: string): boolean {
  const made = received.get(text);
  return made !== undefined && (made.code === code || made.params.some((param) => hasCode(param, code)));
}

export const sayError = ({ message, fix }: ErrorInfo) => `${say(message)} ${say(fix)}`;
