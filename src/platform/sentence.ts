// A sentence for people is an ordinary English string, so it passes through any code and stays what programs read.
// To translate one, the screen needs its code and parameters. `sentence` notes them when the string is made, and
// `withSentences` adds them to an object that is stored or sent. A sentence with no parameters is its own code.
import type { Sentence } from '../contract/sentence.ts';

/** A sentence that has dropped out by the time it is stored or sent is shown in English. */
const MAX_NOTED_CHARACTERS = 1_000_000;
const SENTENCE_FIELDS = new Set(['message', 'fix', 'reason', 'notes', 'title', 'summary']);

/** By English text, oldest first. */
const noted = new Map<string, Sentence>();
let notedCharacters = 0;

function forget(text: string) {
  if (noted.delete(text)) notedCharacters -= text.length;
}

/** The tag for a sentence with values in it. A value may be another sentence. */
export function sentence(wording: TemplateStringsArray, ...values: unknown[]): string {
  const params = values.map(String);
  const text = wording.reduce((start, part, index) => start + params[index - 1] + part);
  if (params.length === 0) return text;
  forget(text);
  noted.set(text, { code: wording.reduce((start, part, index) => `${start}{${index - 1}}${part}`), params });
  notedCharacters += text.length;
  for (const oldest of noted.keys()) {
    if (notedCharacters <= MAX_NOTED_CHARACTERS) break;
    forget(oldest);
  }
  return text;
}

/** Joins sentences so that each can still be translated. Empty ones are skipped. */
export const joinSentences = (...texts: (string | false | null | undefined)[]) =>
  texts.reduce<string>((all, text) => (all && text ? sentence`${all} ${text}` : all || text || ''), '');

/** `value`, or a copy of it with `sentences`. Those that it has from another process stay. */
export function withSentences<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const found = new Set<Sentence>();
  function add(text: string) {
    const made = noted.get(text);
    if (!made || found.has(made)) return;
    found.add(made);
    made.params.forEach(add);
  }
  function search(holder: object) {
    for (const [field, entry] of Object.entries(holder)) {
      // A list of changes can be vast, and holds no sentence.
      if (typeof entry === 'object' && entry !== null && field !== 'changes') search(entry);
      else if (typeof entry === 'string' && SENTENCE_FIELDS.has(field)) add(entry);
    }
  }
  search(value);
  if (found.size === 0) return value;
  const all = [...((value as { sentences?: Sentence[] }).sentences ?? []), ...found];
  return { ...value, sentences: [...new Map(all.map((made) => [JSON.stringify(made), made])).values()] };
}
