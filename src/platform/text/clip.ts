// Shortening text. Half of a secret is not masked, so text that is masked later must be cut between words.

/** No secret is taken to be longer. */
const LONGEST_WORD = 4096;
const LAST_WORD = new RegExp(`(?<=\\s)\\S{1,${LONGEST_WORD}}$`);
const FIRST_WORD = new RegExp(`^\\S{1,${LONGEST_WORD}}`);

const withGap = (head: string, tail: string, wholeLength: number) =>
  `${head}\n[… ${wholeLength - head.length - tail.length} characters left out …]\n${tail}`.toWellFormed();

/** The start of a masked text, as for a title. */
export const clipEnd = (text: string, limit: number) =>
  text.length > limit ? `${text.slice(0, limit).toWellFormed()}…` : text;

/** The start and the end of a masked text, and how much is missing between them. */
export function clipMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  return withGap(text.slice(0, half), text.slice(text.length - half), text.length);
}

/** `clipMiddle` for a text that is not masked yet. */
export function clipBetweenWords(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, limit / 2).replace(LAST_WORD, '');
  return withGap(head, lastWords(text, limit / 2), text.length);
}

/** The end of a text that is not masked yet. */
export const lastWords = (text: string, limit: number) => text.slice(-limit).replace(FIRST_WORD, '');

/** "a, b, …" */
export const firstFew = (names: string[], most: number) =>
  names.slice(0, most).join(', ') + (names.length > most ? ', …' : '');

/** The start and the end of a text that arrives in pieces, in bounded memory. */
export class Excerpt {
  /** Of all that was added. */
  length = 0;
  readonly #headLimit: number;
  readonly #tailLimit: number;
  #head = '';
  #tail = '';

  constructor(headLimit = 6_000, tailLimit = 18_000) {
    this.#headLimit = headLimit;
    this.#tailLimit = tailLimit;
  }

  add(text: string) {
    const room = this.#headLimit - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 2 * this.#tailLimit) this.#tail = this.#tail.slice(-this.#tailLimit);
    this.length += text.length;
  }

  get ends(): [head: string, tail: string] {
    return [this.#head, this.#tail.slice(-this.#tailLimit)];
  }

  /** Cut between lines, or else between words. An end that has neither is left out. */
  get text(): string {
    const [head, tail] = this.ends;
    if (head.length + tail.length === this.length) return head + tail;
    const headEnd = boundary((mark) => head.lastIndexOf(mark)) ?? 0;
    const tailStart = boundary((mark) => tail.indexOf(mark)) ?? tail.length;
    return withGap(head.slice(0, headEnd), tail.slice(tailStart + 1), this.length);
  }
}

const boundary = (find: (mark: string) => number) => ['\n', ' '].map(find).find((index) => index >= 0);
