import type { GitChange } from '../../contract/undo.ts';
import type { Snapshots } from '../../snapshots/snapshots.ts';
import type { ChangeRequest, Tree } from '../../snapshots/version.ts';

/** What restoring a repository needs of the plan that will write its files. */
export interface RestorePlan {
  readonly snapshots: Snapshots;
  /** The checkout as the plan will leave it, so far. */
  readonly planned: Tree;
  readonly kept: Map<string, string>;
  readonly failed: Map<string, string>;
  readonly conflicts: ReadonlyMap<string, unknown>;
  /** What will have moved, unless a write at or below `needs` fails. */
  readonly git: { change: GitChange; needs: string }[];
  grant(
    requests: ChangeRequest[],
    circumstances: { model: Tree; top: string; yields(path: string): Promise<boolean> },
  ): Promise<unknown>;
}
