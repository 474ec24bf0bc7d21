import { usageError } from '../platform/errors.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import type { Store } from '../store/store.ts';
import type { TurnRow } from '../store/turns.ts';
import type { TurnSpans } from '../history/spans.ts';
import { openSnapshots } from '../snapshots/snapshots.ts';
import { maskOfTurn } from './secrets.ts';
import type { TurnState } from './turn-state.ts';

/** A turn's changes for reading. The whole patch stays exact, since it is for `git apply`; one file's is for the eye, and masked. */
export async function maskedDiffs(store: Store, turn: TurnRow, spans: TurnSpans) {
  const { turnPatch, fileDiff, fileSide } = await import('../history/patch.ts');
  const snapshots = openSnapshots(turn.workspace);
  return {
    patch: (options: Parameters<typeof turnPatch>[2]) => turnPatch(snapshots, spans, options),
    async fileDiff(path: string) {
      const state = store.turns.state<TurnState>(turn.seq);
      const [diff, mask] = await Promise.all([
        fileDiff(snapshots, spans, path),
        maskOfTurn(snapshots, state),
      ]);
      return mask.json(diff);
    },
    fileSide(path: string, side: 'before' | 'after') {
      if (!isSecretFile(path)) return fileSide(snapshots, spans, path, side);
      throw usageError(
        'secret_file',
        `${path} is a secret file, so its contents are not shown.`,
        'Use `chimera diff --include-secrets`.',
      );
    },
  };
}
