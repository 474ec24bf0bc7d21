import { randomBytes } from 'node:crypto';
import { snapshotsOf } from '../checkouts/checkout.ts';
import type { PathReason } from '../contract/error.ts';
import type { Direction } from '../contract/undo.ts';
import { anyUndone, FOLDER_KEY, spreadFolderMark, type Undone } from '../history/undo-state.ts';
import { type SnapshotId } from '../snapshots/entry.ts';
import { DAY_MS } from '../snapshots/gc/usage.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import { isAtOrBelow, type Step } from '../snapshots/version.ts';
import { RunningGit } from './disk/running-git.ts';
import { removeTemporaries } from './disk/temporaries.ts';
import { takeSteps } from './disk/write-steps.ts';
import { remainingSteps } from './interrupted.ts';

/** What the log is to say of one path or repository of a turn, unless a step that it `needs` fails. */
export interface Mark {
  seq: number;
  key: string;
  /** A path or a unit. */
  needs: string;
  undone: Undone | null;
  /** It needs all below that path too. */
  below?: boolean;
  /** What is said in its place if only some of those steps are taken. */
  partly?: Undone;
}

/** An operation that is under way: written down before its first step, and replaced by its entry in the log. */
export interface Journal {
  kind: Direction | 'apply';
  owner: number | null;
  /** What was on the disk. */
  saved: SnapshotId;
  steps: Step[];
  marks: Mark[];
  /** The turns that it moves. `whole`: if every step is taken, nothing of the turn is left to undo. */
  targets: { seq: number; whole: boolean }[];
  kept: PathReason[];
}

/** Neither the quota nor age expires what an operation has replaced for this long. */
const SPARED_MS = 30 * DAY_MS;
/** Enough to tell an agent, or a person, what an operation did. */
const LOGGED_PATHS = 200;

/** Takes the journal's steps so that a kill at any point can be made good. Gives the failures by path. */
export async function carryOut(
  store: Store,
  checkout: Checkout,
  journal: Journal,
  git: RunningGit,
): Promise<Map<string, string>> {
  const snapshots = snapshotsOf(checkout);
  const { steps, marks, kept, ...rest } = journal;
  // It names the temporary files.
  const token = randomBytes(6).toString('hex');
  keep(store, checkout, journal, journal.saved);
  if (steps.length > 0)
    store.durably(() =>
      store.journals.write(checkout.id, {
        head: [{ ...rest, token, kept: kept.slice(0, LOGGED_PATHS) }],
        steps,
        marks,
      }),
    );
  // Stored while the disk takes the steps, on the likely chance that none fails.
  const planned = snapshotAfter(store, checkout, journal, steps);
  const { failures, unrecorded } = await takeSteps(snapshots, token, steps, git, async (failed) =>
    close(store, checkout, journal, failed, await planned),
  );
  // The steps are taken, so the result stands. The next start closes the journal.
  if (unrecorded && steps.length === 0) throw unrecorded;
  return failures;
}

/** Completes the checkout's operation whose process died. A path that someone has changed since is left to them. */
export async function finishInterrupted(store: Store, checkout: Checkout): Promise<void> {
  const [head] = store.journals.read<Journal & { token: string }>(checkout.id, 'head');
  if (!head) return;
  const snapshots = snapshotsOf(checkout);
  const journal = {
    ...head,
    steps: store.journals.read<Step>(checkout.id, 'steps'),
    marks: store.journals.read<Mark>(checkout.id, 'marks'),
  };
  const git = new RunningGit(snapshots.root);
  await git.wait();
  await removeTemporaries(snapshots, head.token, journal.saved, journal.steps);
  const { remaining, blocked } = await remainingSteps(snapshots, journal.saved, journal.steps);
  const { unrecorded } = await takeSteps(snapshots, head.token, remaining, git, (failed) => {
    const failedPaths = new Set([...blocked, ...failed].map(({ path }) => path));
    return close(
      store,
      checkout,
      journal,
      journal.steps.filter(({ path }) => failedPaths.has(path)),
      null,
    );
  });
  if (unrecorded) throw unrecorded;
}

function keep(store: Store, checkout: Checkout, { owner, targets, marks }: Journal, snapshot: SnapshotId) {
  const sparedUntilMs = marks.length > 0 ? Date.now() + SPARED_MS : 0;
  const turns = new Set([...targets, ...marks].map(({ seq }) => seq).concat(owner ?? []));
  for (const { id } of turns.values().flatMap((seq) => [store.turns.bySeq(seq) ?? []].flat()))
    snapshotsOf(checkout).pin(id, [snapshot], { sparedUntilMs });
}

/** null where it cannot be stored, as on a full disk. */
async function snapshotAfter(store: Store, checkout: Checkout, journal: Journal, taken: Step[]) {
  try {
    if (taken.length === 0) return journal.saved;
    const after = await snapshotsOf(checkout).withEntries(
      journal.saved,
      new Map(taken.map(({ path, to, whole }) => [path, to && whole ? { ...to, whole } : to])),
    );
    keep(store, checkout, journal, after);
    return after;
  } catch {
    return null;
  }
}

/** Appends the operation to the log as it really went. `planned` is its result if no step has `failed`. */
async function close(
  store: Store,
  checkout: Checkout,
  journal: Journal,
  failed: Step[],
  planned: SnapshotId | null,
) {
  const { kind, owner, saved, steps } = journal;
  const missing = pathsAndUnits(failed);
  const taken = steps.filter(({ path }) => !missing.has(path));
  // An undo can do without its result, since its marks say what it moved. Its changes then count as the next edit.
  const after =
    (failed.length === 0 && planned) || (await snapshotAfter(store, checkout, journal, taken)) || saved;
  const moved = taken
    .values()
    .filter(({ git, from, to, whole }) => !git && (whole || (to ?? from)?.type !== 'folder'))
    .map(({ path }) => path)
    .take(LOGGED_PATHS)
    .toArray();
  const exists = (seq: number | null) => seq !== null && store.turns.bySeq(seq) !== undefined;

  store.transaction(() => {
    const log = store.operations;
    const kept = journal.kept.slice(0, LOGGED_PATHS);
    const id = log.append(checkout.id, exists(owner) ? owner : null, {
      kind,
      before: saved,
      after,
      moved,
      kept,
    });
    for (const [seq, marks] of Map.groupBy(journal.marks, (mark) => mark.seq)) {
      if (exists(seq) && !marks.some(({ key }) => key === FOLDER_KEY)) spreadFolderMark(store, seq);
      for (const { key, needs, below, undone, partly } of exists(seq) ? marks : []) {
        const isBelow = (path: string) => isAtOrBelow(needs, path);
        if (!(below ? missing.values().some(isBelow) : missing.has(needs))) log.addMark(id, seq, key, undone);
        else if (partly && taken.some(({ path }) => isBelow(path))) log.addMark(id, seq, key, partly);
      }
    }
    for (const { seq, whole } of journal.targets.filter((target) => exists(target.seq))) {
      log.addTarget(
        id,
        seq,
        whole && missing.size === 0 ? 'undone' : anyUndone(store, seq) ? 'partial' : 'applied',
      );
      store.sessions.touch(store.turns.bySeq(seq)!.session_id);
    }
    store.journals.delete(checkout.id);
  });
}

const pathsAndUnits = (steps: Step[]) =>
  new Set(steps.flatMap(({ path, unit }) => (unit ? [path, unit] : path)));
