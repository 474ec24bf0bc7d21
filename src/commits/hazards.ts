// What a conversation has left that git must not act on unasked. All of it is read from snapshots, so git has not run.
import { usageError } from '../platform/errors.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import { configEntries } from '../sandbox/hazards.ts';
import { sameEntry, type SnapshotId } from '../snapshots/entry.ts';
import { readTurnState } from '../turns/turn-state.ts';
import { once } from './once.ts';
import { named, repositoryIn, type Work } from './work.ts';

export async function refuseHazards(work: Work, { pushes }: { pushes: boolean }) {
  const files = standingHazards(work);
  const remotes = pushes ? await agentsRemotes(work) : [];
  const found = joinSentences(
    files.length > 0 &&
      sentence`The conversation changed files that can run commands outside the sandbox: ${named(files)}. Git was not run.`,
    remotes.length > 0 &&
      sentence`The conversation changed where a push or a pull request goes: ${work.mask.text(named(remotes))}.`,
  );
  if (found) throw usageError('hazard', found, 'Read them. Then undo them, or add --accept-hazards.');
}

/** A hazard is over once its file is gone, or is again as its turn found it. */
const standingHazards = ({ store, snapshots, turns, now }: Work) =>
  turns.flatMap((turn) =>
    store.turns
      .summary(turn.seq)
      .hazards.map(({ path }) => path)
      .filter((path) => {
        const entry = snapshots.entry(now, path);
        if (!entry || !snapshots.isPinned(turn.id)) return entry !== null;
        return !sameEntry(entry, snapshots.entry(readTurnState(store, turn).before, path));
      }),
  );

/** The addresses in git's config that came during a turn. A push runs outside the sandbox, so no filter holds it back. */
async function agentsRemotes({ store, snapshots, turns, now }: Work) {
  const addressesIn = once(async (snapshot: SnapshotId) => {
    const reader = repositoryIn(snapshots, snapshot)?.reader;
    const entries = configEntries((await reader?.text(reader.shared('config'))) ?? '');
    return new Set(
      entries.filter(({ key }) => /^remote\.(url|pushurl|gh-resolved)$/.test(key)).map(({ line }) => line),
    );
  });
  const added = new Set<string>();
  for (const { seq } of turns.filter(({ id }) => snapshots.isPinned(id)))
    for (const { before, after } of store.operations.ofTurn(seq).filter(({ kind }) => kind !== 'edit'))
      for (const line of (await addressesIn(after)).difference(await addressesIn(before))) added.add(line);
  return [...added.intersection(await addressesIn(now))];
}
