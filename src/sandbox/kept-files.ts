import { closeSync, constants, copyFileSync, fstatSync, mkdirSync, mkdtempSync, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { KeptFile } from '../contract/sandbox.ts';
import { chimeraFolders } from '../platform/paths.ts';
import { ifPresent, namesIn } from '../platform/real-path.ts';
import { removeFolder } from './confinement/home-folders.ts';

const MAX_FILES = 20;
const MAX_NOTED = 1000;
const MAX_BYTES = 2 ** 26;
const KEPT_MS = 30 * 24 * 3600 * 1000;

const byDescriptor = (descriptor: number) => `/proc/self/fd/${descriptor}`;
const day = (ms: number) => new Date(ms).toISOString().slice(0, 10);

/** Saves the results that a child leaves in its private folders, such as `/tmp/report.md`. */
export class KeptFiles {
  /** Our descriptor for each of the listener's, which go with its thread. */
  readonly #folders = new Map<number, number | undefined>();
  readonly #written = new Map<string, { folder: number; below: string }>();

  note(path: string, folder: number, below: string) {
    if (!this.#folders.has(folder))
      this.#folders.set(
        folder,
        ifPresent(() => openSync(byDescriptor(folder), 'r')),
      );
    const own = this.#folders.get(folder);
    if (own !== undefined && this.#written.size < MAX_NOTED) this.#written.set(path, { folder: own, below });
  }

  /** Copies those that were written since the last time, and are still there. */
  save(): KeptFile[] {
    const kept: KeptFile[] = [];
    let destination: string | undefined;
    for (const [path, { folder, below }] of this.#written) {
      if (kept.length === MAX_FILES) break;
      withoutFollowing(folder, below.split('/'), (file) => {
        const stat = fstatSync(file);
        if (!stat.isFile() || stat.size === 0 || stat.size > MAX_BYTES) return;
        const copy = join((destination ??= newFolder()), path);
        mkdirSync(dirname(copy), { recursive: true });
        copyFileSync(byDescriptor(file), copy);
        kept.push({ path, copy });
      });
    }
    this.#written.clear();
    return kept;
  }

  close() {
    for (const folder of this.#folders.values()) if (folder !== undefined) closeSync(folder);
    this.#folders.clear();
  }
}

/** A link that the child left would lead to our files, not to its own. */
function withoutFollowing(folder: number, [name, ...rest]: string[], use: (file: number) => void) {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const entry = ifPresent(() => openSync(`${byDescriptor(folder)}/${name}`, flags));
  if (entry === undefined) return;
  if (rest.length > 0) withoutFollowing(entry, rest, use);
  else ifPresent(() => use(entry));
  closeSync(entry);
}

function newFolder() {
  const parent = join(chimeraFolders().state, 'kept');
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  for (const name of namesIn(parent)) if (name < day(Date.now() - KEPT_MS)) removeFolder(join(parent, name));
  return mkdtempSync(join(parent, `${day(Date.now())}-`));
}
