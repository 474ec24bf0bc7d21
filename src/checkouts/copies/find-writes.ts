// Finds what was written in a copy, by the change time of each entry. It needs GNU or BSD `find`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ifPresent } from '../../platform/real-path.ts';
import { nameFromBytes } from '../../snapshots/names.ts';

/** `find` runs outside the sandbox, and a turn can write to folders on the user's PATH. */
const SYSTEM_PATH = '/usr/bin:/bin:/run/current-system/sw/bin';
/** It is newer than the marker and is looked at last, so a list that ends with it is whole. */
const END = 'scan-end';

/** Scans the copy at `files`, and keeps its own marker and results in `home`. */
export class WriteScan {
  readonly #home: string;
  readonly #files: string;

  constructor(home: string, files: string) {
    this.#home = home;
    this.#files = files;
  }

  /** What is written from now on counts. */
  async mark() {
    this.#dropResult();
    writeFileSync(this.#own('scan-mark'), '.');
    const { mtimeMs } = statSync(this.#own('scan-mark'));
    // A file system's clock is coarse, and a write in the marker's own tick would not count as later.
    for (let waitMs = 1; waitMs < 4000; waitMs *= 2) {
      writeFileSync(this.#own(END), '.');
      if (statSync(this.#own(END)).ctimeMs > mtimeMs) return;
      await sleep(waitMs);
    }
  }

  /** Scans in a process that nobody waits for. Nothing may write to the copy until the next `mark`. */
  startAhead() {
    ifPresent(() =>
      this.#start()
        .on('error', () => {})
        .unref(),
    );
  }

  /** The paths, a folder among them if it gained or lost a name. null if they cannot all be found. */
  async written(): Promise<string[] | null> {
    const known = this.#result();
    if (known) return known;
    await once(this.#start(), 'exit');
    return this.#result();
  }

  #start() {
    // An earlier scan may still write to the old files.
    this.#dropResult();
    const outputs = ['scan-paths', 'scan-errors'].map((name) => openSync(this.#own(name), 'wx'));
    try {
      return spawn('find', [this.#files, END, '-cnewer', 'scan-mark', '-print0'], {
        cwd: this.#home,
        env: { PATH: SYSTEM_PATH },
        stdio: ['ignore', ...outputs],
      });
    } finally {
      outputs.forEach((fd) => closeSync(fd));
    }
  }

  #result() {
    const paths = ifPresent(() => nameFromBytes(readFileSync(this.#own('scan-paths'))).split('\0'));
    if (paths?.at(-2) !== END || statSync(this.#own('scan-errors')).size > 0) return null;
    return paths.slice(0, -2).map((path) => path.slice(this.#files.length + 1));
  }

  #dropResult() {
    for (const name of ['scan-paths', 'scan-errors']) rmSync(this.#own(name), { force: true });
  }

  #own(name: string) {
    return join(this.#home, name);
  }
}
