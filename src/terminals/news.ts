import { EventEmitter, once } from 'node:events';
import { isatty } from 'node:tty';
import { oneLine } from '../platform/terminal-text.ts';

const MAX_WAITING = 5;

/** Asks the terminal for a notification, which leaves the UI's screen as it is. One that has none ignores this. */
export function notifyDesktop(text: string) {
  if (isatty(1)) process.stdout.write(`\x1b]9;${oneLine(text)}\x07`);
}

/** What Chimera has to show in the UI, kept until a hook can carry it there. */
export class News {
  readonly #added = new EventEmitter().setMaxListeners(0);
  readonly #onAdded: () => void;
  #waiting: string[] = [];

  constructor(onAdded: () => void) {
    this.#onAdded = onAdded;
  }

  add(text: string | undefined) {
    if (!text) return;
    this.#waiting = [...this.#waiting, text].slice(-MAX_WAITING);
    this.#added.emit('added');
    this.#onAdded();
  }

  take = () => this.#waiting.splice(0).join('\n') || undefined;

  /** Resolves once there is something to take. */
  async arrival(signal: AbortSignal) {
    if (this.#waiting.length === 0) await once(this.#added, 'added', { signal });
  }
}
