import { lstatSync } from 'node:fs';
import { dirname } from 'node:path';
import { ifPresent, observeLookups, realPath, statIfPresent } from './real-path.ts';

/**
 * Gives the result of `compute`, and computes it again only when the disk would answer one of its lookups
 * differently. It sees those made through real-path.ts. No timestamp is trusted.
 */
export function cacheByLookups<T>(compute: () => T): () => T {
  let kept: { value: T; grounds: Grounds } | undefined;
  return () => {
    if (kept?.grounds.hold()) return kept.value;
    const grounds = new Grounds();
    kept = { grounds, value: observeLookups((path, read) => grounds.add(path, read), compute) };
    return kept.value;
  };
}

/** What a result rests on. Most paths lie below a few missing folders, so this is far less than was looked up. */
class Grounds {
  readonly #entries = new Map<string, ReturnType<typeof entryState>>();
  readonly #contents: { read(): string; text: string }[] = [];

  add(path: string, read?: () => string) {
    if (this.#exists(path) && read) this.#contents.push({ read, text: read() });
  }

  hold() {
    for (const [path, state] of this.#entries) if (entryState(path) !== state) return false;
    return this.#contents.every(({ read, text }) => read() === text);
  }

  /** Notes each name on the way to `path`, up to the first that is missing. */
  #exists(path: string): boolean {
    if (dirname(path) === path) return true;
    if (!this.#entries.has(path) && this.#exists(dirname(path))) this.#entries.set(path, entryState(path));
    return this.#entries.get(path) !== undefined;
  }
}

function entryState(path: string) {
  const stat = ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
  return stat?.isSymbolicLink() ? `${statIfPresent(path)?.mode} ${realPath(path)}` : stat?.mode;
}
