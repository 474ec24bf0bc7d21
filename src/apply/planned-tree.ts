import { isAbsolute } from 'node:path';
import { sameEntry } from '../snapshots/entry.ts';
import { childPath, parentPath } from '../snapshots/names.ts';
import type { Step, Tree, Version } from '../snapshots/version.ts';

/** The workspace as undo plans to leave it. Nothing is written until the whole plan is known. */
export class PlannedTree implements Tree {
  readonly disk: Tree;
  readonly #planned = new Map<string, Step>();
  readonly #plannedNames = new Map<string, Set<string>>();

  constructor(disk: Tree) {
    this.disk = disk;
  }

  entry(path: string): Version {
    const step = this.#planned.get(path);
    return step ? step.to : this.disk.entry(path);
  }

  names(folder: string): string[] {
    const names = new Set([...this.disk.names(folder), ...(this.#plannedNames.get(folder) ?? [])]);
    return [...names].filter((name) => this.entry(childPath(folder, name)));
  }

  set(path: string, to: Version, { unit, git, whole }: Pick<Step, 'unit' | 'git' | 'whole'>) {
    this.#planned.set(path, { path, from: this.disk.entry(path), to, unit, git, whole });
    if (path === '') return;
    const names = this.#plannedNames.get(parentPath(path)) ?? new Set();
    this.#plannedNames.set(parentPath(path), names.add(path.slice(path.lastIndexOf('/') + 1)));
  }

  /** Parents first. A read-only folder that must be written in is a step too, so that the journal has its mode. */
  steps(): Step[] {
    const steps = new Map(this.#planned.entries().filter(([, { from, to }]) => !sameEntry(from, to)));
    for (const folder of new Set(steps.keys().map(parentPath))) {
      const entry = this.disk.entry(folder);
      if (entry?.type === 'folder' && (entry.mode & 0o300) !== 0o300 && !steps.has(folder))
        steps.set(folder, { path: folder, from: entry, to: entry, git: isAbsolute(folder) });
    }
    return [...steps.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}
