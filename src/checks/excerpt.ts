const HEAD = 6_000;
const TAIL = 18_000;

/** The start and the end of a text of any length. */
export class Excerpt {
  #head = '';
  #tail = '';
  #length = 0;

  add(text: string) {
    const room = HEAD - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail = (this.#tail + text.slice(room)).slice(-TAIL);
    this.#length += text.length;
  }

  get text(): string {
    if (this.#length <= HEAD + TAIL) return this.#head + this.#tail;
    // The cuts fall between words, since half of a secret would not be masked.
    const head = this.#head.slice(0, cut((mark) => this.#head.lastIndexOf(mark)) ?? 0);
    const tail = this.#tail.slice((cut((mark) => this.#tail.indexOf(mark)) ?? TAIL) + 1);
    const omitted = (this.#length - head.length - tail.length).toLocaleString('en');
    return `${head}\n[… ${omitted} characters left out …]\n${tail}`;
  }
}

const cut = (find: (mark: string) => number) => ['\n', ' '].map(find).find((index) => index >= 0);
