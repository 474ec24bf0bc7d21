import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { smallFileText, statIfPresent } from '../../platform/real-path.ts';
import { SMALL_FILE_BYTES } from '../../snapshots/small-file.ts';
import type { SnapshotId, Snapshots } from '../../snapshots/snapshots.ts';
import { normalizeText } from '../manifest.ts';

/** Packages in these belong to someone else, or are a test's input. */
const FOREIGN =
  /^(node_modules|site-packages|vendor|third_party|testdata|_*(test[-_]?)?fixtures_*|\.(git|venv|tox|nox))$/;

/** A folder of a snapshot. It reads only what it is asked for, and there is one object for each path. */
export class Folder {
  /** Relative to the workspace, which is `.`. */
  readonly path: string;
  /** This folder first, and the workspace last. */
  readonly above: Folder[];
  readonly #snapshots: Snapshots;
  readonly #snapshot: SnapshotId;
  readonly #children = new Map<string, Folder>();
  #names: string[] | undefined;

  constructor(snapshots: Snapshots, snapshot: SnapshotId, parent?: Folder, name = '.') {
    this.#snapshots = snapshots;
    this.#snapshot = snapshot;
    this.path = posix.join(parent?.path ?? '.', name);
    this.above = [this, ...(parent?.above ?? [])];
  }

  get names(): string[] {
    return (this.#names ??= this.#entries.map(({ name }) => name));
  }

  /** The folders in it that can hold the project's own packages. */
  get folders(): Folder[] {
    const own = this.#entries.filter(({ type, name }) => type === 'folder' && !FOREIGN.test(name));
    return own.map(({ name }) => this.at(name));
  }

  get isForeign() {
    return this.path.split('/').some((name) => FOREIGN.test(name));
  }

  /** The folder that a relative path leads to. One that is missing is empty, and `..` ends at the workspace. */
  at(route: string): Folder {
    return route.split('/').reduce<Folder>((folder, name) => folder.#step(name), this);
  }

  first = (...names: string[]) => names.find((name) => this.names.includes(name));

  has(route: string): boolean {
    return this.#isElsewhere(route) ? existsSync(this.#onDisk(route)) : this.#entry(route) !== null;
  }

  /** null for anything but a file. */
  read(route: string): string | null {
    const entry = this.#entry(route);
    if (entry?.type === 'file')
      return entry.size > SMALL_FILE_BYTES ? '' : normalizeText(this.#snapshots.readWhole(entry).toString());
    const file = this.#onDisk(route);
    const isFile = (entry?.type === 'link' || this.#isElsewhere(route)) && statIfPresent(file)?.isFile();
    return isFile ? normalizeText(smallFileText(file)) : null;
  }

  #step(name: string): Folder {
    if (name === '' || name === '.') return this;
    if (name === '..') return this.above[1] ?? this;
    if (!this.#children.has(name))
      this.#children.set(name, new Folder(this.#snapshots, this.#snapshot, this, name));
    return this.#children.get(name)!;
  }

  get #entries() {
    return this.#snapshots.list(this.#snapshot, this.path === '.' ? '' : this.path);
  }

  #entry = (route: string) => this.#snapshots.entry(this.#snapshot, posix.join(this.path, route));
  #onDisk = (route: string) => join(this.#snapshots.root, this.path, route);

  /** Uncovered, or behind a link, as a virtual environment often is. Only the disk knows what is there. */
  #isElsewhere(route: string) {
    const [top, ...below] = route.split('/');
    return (
      this.#entry(route)?.type === 'uncovered' || (below.length > 0 && this.#entry(top!)?.type === 'link')
    );
  }
}
