import { isAbsolute, resolve } from 'node:path';
import type { UndoRequest } from '../contract/undo.ts';
import { usageError } from '../platform/errors.ts';
import { workspacePath } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import { parentPath } from '../snapshots/names.ts';
import type { NewOperation } from '../store/operations.ts';

/** The part of a turn that a request names. */
export class Selection {
  readonly everything: boolean;
  readonly #fromCall: number | undefined;
  readonly #namesNothing: boolean;
  readonly #paths: Set<string>;
  readonly #hunks: Map<string, { index: number }[]>;
  readonly #above = new Set<string>();
  readonly #unmatched: Set<string>;

  constructor(root: string, { paths, hunks, from_call }: UndoRequest) {
    const inWorkspace = (path: string) => workspacePath(root, resolve(root, path));
    this.#paths = new Set(paths?.map(inWorkspace));
    this.#hunks = Map.groupBy(hunks ?? [], ({ path }) => inWorkspace(path));
    this.#unmatched = new Set([...this.#paths, ...this.#hunks.keys()]);
    this.#fromCall = from_call;
    this.#namesNothing = this.#unmatched.size === 0;
    this.everything = this.#namesNothing && from_call === undefined;
    for (let path of this.#unmatched) while ((path = parentPath(path))) this.#above.add(path);
  }

  /** Whether `path` or a folder above it is named. */
  covers(path: string): boolean {
    if (this.#namesNothing) return true;
    let covered = false;
    for (let named = path; ; named = parentPath(named)) {
      if (this.#paths.has(named) && (named !== '' || !isAbsolute(path))) {
        this.#unmatched.delete(named);
        covered = true;
      }
      if (named === '') return covered;
    }
  }

  names = (path: string) => !this.#namesNothing && this.covers(path);

  /** Which of a turn's operations it takes: from a tool call on, that call's, the later ones' and all after them. */
  among(operations: NewOperation[]): boolean[] {
    const from = this.#fromCall ?? 0;
    const first = operations.findIndex(({ call = 0 }) => call >= from);
    return operations.map(({ kind, call = 0 }, at) =>
      kind === 'work' ? call >= from : kind !== 'edit' || (first >= 0 && at >= first),
    );
  }

  leadsToNamed = (folder: string) => this.#above.has(folder);

  hunksOf(path: string): number[] | undefined {
    const hunks = this.#hunks.get(path);
    if (hunks) this.#unmatched.delete(path);
    return hunks?.map(({ index }) => index);
  }

  /** Call after asking about every changed path. */
  refuseUnmatched() {
    const [path] = this.#unmatched;
    if (path === undefined || path === '') return;
    throw usageError(
      'path_not_in_turn',
      sentence`The turn changed nothing at ${path}.`,
      'Name a path from `chimera show`, relative to the workspace.',
    );
  }
}
