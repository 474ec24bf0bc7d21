import type { UndoResult } from '../contract/undo.ts';
import { gitKey } from '../history/undo-state.ts';
import type { Plan } from './plan.ts';
import type { Pass } from './turn-pass.ts';

/** The files and git folders that an undo took back though only the time of their change makes them the turn's. */
export function takenOnInference(
  passes: Pass[],
  plan: Plan,
  { restored, removed, merged, renamed, git }: UndoResult,
) {
  const moved = [...restored, ...removed, ...merged];
  const paths = new Set<string>();
  for (const { turn, changes, repositories, undone } of passes) {
    const mentioned = new Set(turn.mentioned);
    // A large folder that goes back by one rename has no edits of its files.
    const carriers = renamed
      .flatMap(({ from, to }) => (to.endsWith('/') ? [from, to] : []))
      .filter((folder) => {
        const isIn = (snapshot: string) => plan.snapshots.entry(snapshot, folder.slice(0, -1)) !== null;
        return turn.operations.some(
          ({ inferred, before, after }) => inferred && isIn(before) !== isIn(after),
        );
      });
    const isInferred = (path: string) =>
      changes.byPath
        .get(path)
        ?.some(({ by, operation }) => by !== 'unknown' && changes.operations[operation]!.inferred) ??
      carriers.some((folder) => path.startsWith(folder));
    for (const path of moved) if (!mentioned.has(path) && isInferred(path)) paths.add(path);
    for (const { git: span, operation } of git.length > 0 ? repositories : []) {
      const key = gitKey(operation, span.commonFolder);
      const mark = plan.marks.find((each) => each.seq === turn.seq && each.key === key);
      const items = new Set(mark?.undone?.gitItems).difference(new Set(undone.get(key)?.gitItems));
      if (
        changes.operations[operation]!.inferredGitItems?.[span.commonFolder]?.some((item) => items.has(item))
      )
        paths.add(span.commonFolder);
    }
  }
  return [...paths].sort();
}
