import { EventEmitter, once } from 'node:events';
import { isatty } from 'node:tty';
import { oneLine } from '../platform/terminal-text.ts';

const MAX_WAITING = 5;

/** Asks the terminal for a notification, which leaves the UI's screen as it is. One that has none ignores this. */
export function notifyDesktop(text: string) {
  if (isatty(1)) process.stdout.write(`\x1b]9;${oneLine(text)}\x07`);
}

const asLines = (items: { text: string }[]) => items.map(({ text }) => text).join('\n') || undefined;

/** What Chimera has to show in the UI, kept until a hook can carry it there. */
export class News {
  readonly #added = new EventEmitter().setMaxListeners(0);
  readonly #onAdded: () => void;
  #waiting: { text: string; lasts: boolean; wasGlimpsed: boolean }[] = [];

  constructor(onAdded: () => void) {
    this.#onAdded = onAdded;
  }

  /** What `lasts` must reach a user who has looked away, so a glimpse of it is not enough. */
  add(text: string | undefined, { lasts = false } = {}) {
    if (!text) return;
    this.#waiting = [...this.#waiting, { text, lasts, wasGlimpsed: false }].slice(-MAX_WAITING);
    this.#added.emit('added');
    this.#onAdded();
  }

  take = () => asLines(this.#waiting.splice(0));

  /** For between prompts, when a UI shows a text for only some seconds. */
  glimpse() {
    const shown = asLines(this.#fresh);
    this.#waiting = this.#waiting.flatMap((item) => (item.lasts ? { ...item, wasGlimpsed: true } : []));
    return shown;
  }

  /** Resolves once there is something to glimpse. */
  async arrival(signal: AbortSignal) {
    if (this.#fresh.length === 0) await once(this.#added, 'added', { signal });
  }

  get #fresh() {
    return this.#waiting.filter(({ wasGlimpsed }) => !wasGlimpsed);
  }
}
