// Mounts a sandbox's private folders, and keeps them in step with the host's. Bubblewrap reads the whole mount table
// for each mount, so it would need half a second for 600 entries.
import * as fs from 'node:fs';
import { basename } from 'node:path';
import { ifPresent } from '../../../platform/real-path.ts';
import { nameFromBytes, systemPath } from '../../../snapshots/names.ts';
import { runInNamespace, type Step } from '../../run-in-namespace.ts';
import type { Entry, PrivateFolders } from './private-folders.ts';
import type { Rules } from '../rules.ts';

const [MS_RDONLY, MS_NOSUID, MS_NODEV, MS_REMOUNT, MS_BIND, MS_REC] = [1, 2, 4, 32, 4096, 16384];
const TMPFS_MAGIC = 0x01021994;
const FOLDER = fs.constants.O_DIRECTORY | fs.constants.O_NOFOLLOW;
/** A file that is gone or renamed by then was a draft, and is never shown. */
const SETTLE_MS = 100;

type Found = Pick<fs.Dirent, 'isDirectory' | 'isSymbolicLink'>;

const inFolder = (descriptor: number, path: string) => systemPath(`/proc/self/fd/${descriptor}/${path}`);
const lstatOf = (path: fs.PathLike) => ifPresent(() => fs.lstatSync(path, { throwIfNoEntry: false }));
const identityOf = (stat: fs.Stats | undefined) => `${stat?.dev}:${stat?.ino}:${stat?.birthtimeMs}`;

/** `root` is where the sandbox's root is while bubblewrap waits. Gives the function that lets go of the sandbox. */
export function layOutFolders(pid: number, root: string, plan: PrivateFolders, currentRules?: () => Rules) {
  const namespace = fs.openSync(`/proc/${pid}/ns/mnt`, 'r');
  const trees: Tree[] = [];
  const due = new Map<string, { tree: Tree; atMs: number }>();
  let timer: NodeJS.Timeout | undefined;

  function note(tree: Tree, path: string) {
    if (!currentRules || plan.isFixed(path)) return;
    due.set(path, { tree, atMs: performance.now() + SETTLE_MS });
    timer ??= setTimeout(catchUp, SETTLE_MS).unref();
  }

  function catchUp() {
    const now = performance.now();
    const settled = [...due].filter(([path, { atMs }]) => atMs <= now && due.delete(path));
    timer = due.size > 0 ? setTimeout(catchUp, SETTLE_MS).unref() : undefined;
    const changed = settled.filter(([path, { tree }]) => tree.mayDiffer(path));
    // A sandbox that is ending has nothing left to show.
    ifPresent(() => {
      if (changed.length > 0) plan.update(currentRules!());
      for (const [path, { tree }] of changed) ifPresent(() => tree.renew(path));
    });
  }

  function close() {
    clearTimeout(timer);
    // The last of these takes all the mounts down, which is slow.
    for (const descriptor of [...trees.flatMap((tree) => tree.release()), namespace])
      fs.close(descriptor, () => {});
  }

  try {
    for (const top of plan.tops) {
      if (!fs.existsSync(root + top)) continue;
      const tree: Tree = new Tree(top, fs.openSync(root + top, FOLDER), namespace, plan, (path) =>
        note(tree, path),
      );
      trees.push(tree);
      tree.mount();
    }
  } catch (error) {
    close();
    throw error;
  }
  return close;
}

/** One top folder. Its names are relative to that, and start with `.`. */
class Tree {
  readonly #top: string;
  /** The folder as bubblewrap laid it out, which is covered from now on. */
  readonly #source: number;
  /** The private folder, below the read-only mount that the child gets. No entry is mounted in this view of it. */
  #own = -1;
  readonly #namespace: number;
  readonly #plan: PrivateFolders;
  readonly #onChange: (path: string) => void;
  /** The private folder as the child finds it, seen from `#source`. */
  readonly #shown: string;
  readonly #folders = new Map<string, { identity: string; watcher?: fs.FSWatcher }>();

  constructor(
    top: string,
    source: number,
    namespace: number,
    plan: PrivateFolders,
    onChange: (path: string) => void,
  ) {
    this.#top = top;
    this.#source = source;
    this.#namespace = namespace;
    this.#plan = plan;
    this.#onChange = onChange;
    this.#shown = `../${basename(top)}`;
  }

  mount() {
    const shown = this.#shown;
    this.#run([['mount', 'tmpfs', shown, 'tmpfs', MS_NOSUID | MS_NODEV, 'mode=0700']]);
    this.#own = fs.openSync(inFolder(this.#source, shown), FOLDER);
    const { dev, mode } = fs.fstatSync(this.#source);
    if (fs.statfsSync(inFolder(this.#own, '.')).type !== TMPFS_MAGIC || fs.fstatSync(this.#own).dev === dev)
      throw new Error(`${this.#top} could not be made private.`);
    fs.fchmodSync(this.#own, mode | 0o700);
    this.#bind(this.#fill('.', '.'), [
      ['mount', shown, shown, 0, MS_BIND],
      ['mount', 0, shown, 0, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV],
    ]);
  }

  #run = (steps: Step[]) => runInNamespace(this.#namespace, [['fchdir', this.#source], ...steps]);

  /** A bind takes its flags, and the mounts below it, from what bubblewrap made. */
  #bind(binds: [name: string, at: string][], first: Step[] = []) {
    this.#run([
      ...first,
      ['chroot', this.#shown],
      ...binds.map(([name, at]): Step => ['mount', name, `/${at}`, 0, MS_BIND | MS_REC]),
    ]);
  }

  #pathOf = (name: string) => this.#top + name.slice(1);
  #nameOf = (path: string) => `.${path.slice(this.#top.length)}`;

  /** Makes the entries of the folder `name` in the folder `at`, and gives those that are still to be bound. */
  #fill(name: string, at: string): [string, string][] {
    const folder = inFolder(this.#source, name);
    const watcher = ifPresent(() =>
      fs
        .watch(
          inFolder(this.#source, `${name}/.`),
          { persistent: false, encoding: 'buffer' },
          (event, changed) => {
            // An event of the folder itself has the last name in its path.
            const last = changed ? nameFromBytes(changed) : '.';
            const path = this.#pathOf(`${name}/${last}`);
            if (last !== '.' && (event === 'rename' || this.#plan.isCopied(path))) this.#onChange(path);
          },
        )
        .on('error', () => {}),
    );
    this.#folders.set(name, { identity: identityOf(lstatOf(folder)), watcher });
    const entries = ifPresent(() => fs.readdirSync(folder, { withFileTypes: true, encoding: 'buffer' }));
    return (entries ?? []).flatMap((found) => {
      const last = nameFromBytes(found.name);
      const entry = this.#plan.entryAt(this.#pathOf(`${name}/${last}`), found);
      return entry ? this.#make(`${name}/${last}`, `${at}/${last}`, entry, found) : [];
    });
  }

  #make(name: string, at: string, entry: Entry, found: Found): [string, string][] {
    const [source, own] = [inFolder(this.#source, name), inFolder(this.#own, at)];
    const mode = entry.kind === 'copy' || entry.kind === 'folder' ? (lstatOf(source)?.mode ?? 0) & 0o777 : 0;
    if (entry.kind === 'link') ifPresent(() => fs.symlinkSync(fs.readlinkSync(source, 'buffer'), own));
    else if (found.isDirectory()) fs.mkdirSync(own, mode | 0o700);
    else fs.writeFileSync(own, entry.kind === 'copy' ? entry.text : '', { flag: 'wx', mode: mode | 0o600 });
    if (entry.kind === 'folder') return this.#fill(name, at);
    return entry.kind === 'bound' ? [[name, at]] : [];
  }

  /** False where the child is known to have what the host has, which saves working the rules out again. */
  mayDiffer(path: string) {
    const name = this.#nameOf(path);
    const found = lstatOf(inFolder(this.#source, name));
    const shown = lstatOf(inFolder(this.#source, `${this.#shown}/${name}`));
    return identityOf(found) !== (this.#folders.get(name)?.identity ?? identityOf(shown));
  }

  /** The new entry is made beside the old and renamed over it, so the child never finds it half made. */
  renew(path: string) {
    const [name, draft] = [this.#nameOf(path), './.chimera-entry'];
    const found = lstatOf(inFolder(this.#source, name));
    const entry = found && this.#plan.entryAt(path, found);
    for (const [folder, { watcher }] of this.#folders)
      if (`${folder}/`.startsWith(`${name}/`) && this.#folders.delete(folder)) watcher?.close();
    // The kernel takes down the mounts on what is removed or replaced here, and none of their files is in this view.
    const remove = (each: string) => fs.rmSync(inFolder(this.#own, each), { recursive: true, force: true });
    if (!entry) return remove(name);
    remove(draft);
    this.#bind(this.#make(name, draft, entry, found));
    if (found.isDirectory() || lstatOf(inFolder(this.#own, name))?.isDirectory()) remove(name);
    fs.renameSync(inFolder(this.#own, draft), inFolder(this.#own, name));
  }

  /** Gives the descriptors to close. */
  release() {
    for (const { watcher } of this.#folders.values()) watcher?.close();
    return [this.#source, this.#own].filter((descriptor) => descriptor >= 0);
  }
}
