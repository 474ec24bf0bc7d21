// Finds the file that a child's call names, as the kernel will: through its mounts, its links and `..`.
import { closeSync, readFileSync, type Stats, statSync } from 'node:fs';
import { systemCode } from '../../platform/errors.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { systemPath } from '../../snapshots/names.ts';
import { copyDescriptor } from './kernel.ts';
import { linkTarget, lstatOf, type Place, placeBelow, type Root, type Target } from './places.ts';

export const AT_FDCWD = -100;
const MAX_LINKS = 40;
const CACHED_FOLDERS = 4096;
const OWN_PROCESS = /^\/proc\/(self|thread-self)(?=\/|$)/;

const statOf = (path: string) => ifPresent(() => statSync(systemPath(path), { throwIfNoEntry: false }));
const isSameFile = (a: Stats | undefined, b: Stats) => a?.ino === b.ino && a.dev === b.dev;

/** Our name for what a thread sees at `path`, which has no links. In its `/proc`, `self` would mean us. */
export const seenBy = (thread: number, path: string) =>
  OWN_PROCESS.test(path)
    ? path.replace(OWN_PROCESS, `/proc/${thread}`)
    : `/proc/${thread}/root${path || '/'}`;

export const processOf = (thread: number) =>
  Number(/^Tgid:\s*(\d+)/m.exec(readFileSync(`/proc/${thread}/status`, 'latin1'))![1]);

/** Where a thread's descriptor or working folder is, as it sees it. */
export function descriptorPath(thread: number, descriptor: number): string {
  if (descriptor === AT_FDCWD) return linkTarget(`/proc/${thread}/cwd`);
  try {
    return linkTarget(`/proc/${thread}/fd/${descriptor}`);
  } catch (error) {
    if (systemCode(error) !== 'EACCES') throw error;
    // A process that guards its memory, as Codex does, has a `/proc/PID/fd` that only root may enter.
    const copy = copyDescriptor(processOf(thread), descriptor);
    try {
      return linkTarget(`/proc/self/fd/${copy}`);
    } finally {
      closeSync(copy);
    }
  }
}

/** `path` without links, `.` and `..`. The root is ''. Missing names stay, since another thread may be making them. */
export function withoutLinks(thread: number, path: string): string | null {
  const left = path.split('/').reverse();
  let real = '';
  for (let links = 0, name; (name = left.pop()) !== undefined;) {
    if (name === '..') real = real.slice(0, Math.max(0, real.lastIndexOf('/')));
    if (name === '' || name === '.' || name === '..') continue;
    const next = `${real}/${name}`;
    const descriptor = OWN_PROCESS.test(real) && real.endsWith('/fd');
    if (!descriptor && !lstatOf(seenBy(thread, next))?.isSymbolicLink()) real = next;
    else {
      const target = descriptor ? descriptorPath(thread, Number(name)) : linkTarget(seenBy(thread, next));
      if (++links > MAX_LINKS) return null;
      if (target.startsWith('/')) real = '';
      left.push(...target.split('/').reverse());
    }
  }
  return real;
}

export class PathResolver {
  readonly #roots: (Root & { device: number | undefined })[];
  readonly #folders = new Map<string, { stat: Stats; place: Place | null }>();

  constructor(roots: Root[]) {
    this.#roots = roots.map((root) => ({ ...root, device: statOf(root.onHost)?.dev }));
  }

  /** What a thread's absolute path leads to. null outside every root. */
  resolve(thread: number, path: string, follows: boolean): Target | null {
    const cut = path.lastIndexOf('/');
    const name = path.slice(cut + 1);
    if (name !== '' && name !== '.' && name !== '..') {
      const folder = this.#folder(thread, path.slice(0, cut));
      if (folder) {
        const place = placeBelow(folder, name);
        const stat = lstatOf(place.onHost);
        if (!follows || !stat?.isSymbolicLink()) return { ...place, stat };
      } else if (!follows || path === '/dev/null') return null;
    } else if (!follows && name === '' && cut > 0) return this.resolve(thread, path.slice(0, cut), false);

    const real = withoutLinks(thread, path);
    if (!real) return null;
    const root = this.#roots.find(({ inSandbox }) => inSandbox === real);
    if (root) return { path: root.path, onHost: root.onHost, stat: lstatOf(root.onHost) };
    return this.resolve(thread, real, false);
  }

  /** A folder has moved. */
  forget() {
    this.#folders.clear();
  }

  #folder(thread: number, path: string): Place | null {
    const known = this.#folders.get(path);
    if (known && isSameFile(statOf(seenBy(thread, path)), known.stat)) return known.place;
    const real = withoutLinks(thread, path);
    if (real === null) return null;
    const stat = statOf(seenBy(thread, real));
    const place = this.#place(real, stat);
    if (this.#folders.size >= CACHED_FOLDERS) this.forget();
    // A path with a link in it can lead elsewhere tomorrow, and not the same way for us as for the child.
    if (stat && real === path.replace(/\/\.(?=\/|$)/g, '')) this.#folders.set(path, { stat, place });
    return place;
  }

  /** The inode decides, since a sandbox inside ours can mount a root elsewhere, or something else over it. */
  #place(folder: string, stat: Stats | undefined): Place | null {
    for (const root of this.#roots) {
      if (!`${folder}/`.startsWith(`${root.inSandbox}/`)) continue;
      const place = placeBelow(root, folder.slice(root.inSandbox.length + 1));
      if (!stat || isSameFile(lstatOf(place.onHost), stat)) return place;
    }
    for (const root of this.#roots) {
      if (!stat || root.device !== stat.dev) continue;
      const names = folder.split('/').slice(1);
      for (let from = 0; from <= names.length; from++) {
        const place = placeBelow(root, names.slice(from).join('/'));
        // A link in the root to a folder outside has that folder's inode too.
        if (
          isSameFile(lstatOf(place.onHost), stat) &&
          withoutLinks(process.pid, place.onHost) === place.onHost
        )
          return place;
      }
    }
    return null;
  }
}
