import { keywords } from '../keywords.ts';
import { IDENTIFIER } from './outline.ts';

const MAX_WORDS = 60;
const MAX_MESSAGE_LENGTH = 20_000;

/** What a message is about, in the forms that names and paths can be matched against. */
export interface Subject {
  identifiers: Set<string>;
  /** The stems of the message's words that occur in a name or a path. */
  stemsIn(text: string): string[];
  /** Whether the message names this file. */
  names(path: string): boolean;
}

export function subjectOf(whole: string): Subject {
  const message = whole.slice(0, MAX_MESSAGE_LENGTH);
  const stems = keywords(message)
    .map((word) => word.replace(/(?<=.{4})(ing|ed|es|s)$/, ''))
    .filter((stem) => stem.length >= 3)
    .slice(0, MAX_WORDS);
  const anyStem = new RegExp(stems.toSorted((a, b) => b.length - a.length).join('|') || '(?!)', 'gi');
  const fileNames = new Set(message.match(/(?<![\w.-])[\w.-]+\.\w+/g));
  return {
    identifiers: new Set(message.match(IDENTIFIER)),
    stemsIn: (text) => text.match(anyStem)?.map((stem) => stem.toLowerCase()) ?? [],
    names: (path) => fileNames.has(path.slice(path.lastIndexOf('/') + 1)),
  };
}
