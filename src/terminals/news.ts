import { EventEmitter, once } from 'node:events';
import { isatty } from 'node:tty';
import { oneLine } from '../platform/terminal-text.ts';

const MAX_WAITING = 5;

/** Asks the terminal for a notification, which leaves the UI's screen as it is. One that has none ignores this. */
export function notifyDesktop(text: string) {
  if (isatty(1)) process.stdout.write(`\x1b]9;${oneLine(text)}\x07`);
}

interface Item {
  text: string;
  /** It must reach a user who has looked away, so a glimpse of it is not enough. */
  lasts?: boolean;
  /** Whether it is no longer worth showing. */
  isMoot?(): boolean;
  wasGlimpsed?: boolean;
}

const asLines = (items: Item[]) => items.map(({ text }) => text).join('\n') || undefined;

/** What Chimera has to show in the UI, kept until a hook can carry it there. */
export class News {
  readonly #added = new EventEmitter().setMaxListeners(0);
  readonly #onAdded: () => void;
  #items: Item[] = [];

  constructor(onAdded: () => void) {
    this.#onAdded = onAdded;
  }

  add(text: string | undefined, how: Pick<Item, 'lasts' | 'isMoot'> = {}) {
    if (!text) return;
    this.#items = [...this.#items, { text, ...how }].slice(-MAX_WAITING);
    this.#added.emit('added');
    this.#onAdded();
  }

  take = () => asLines(this.#items.splice(0).filter(({ isMoot }) => !isMoot?.()));

  /** For between prompts, when a UI shows a text for only some seconds. */
  glimpse() {
    const shown = asLines(this.#fresh);
    this.#items = this.#items.flatMap((item) => (item.lasts ? { ...item, wasGlimpsed: true } : []));
    return shown;
  }

  /** Resolves once there is something to glimpse. */
  async arrival(signal: AbortSignal) {
    if (this.#fresh.length === 0) await once(this.#added, 'added', { signal });
  }

  get #fresh() {
    return this.#items.filter(({ wasGlimpsed, isMoot }) => !wasGlimpsed && !isMoot?.());
  }
}
