import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { checkoutsAround, snapshotsOf } from '../../checkouts/checkout.ts';
import type { BlameLine } from '../../contract/history.ts';
import { blame, type BlameStep } from '../../history/blame.ts';
import { notFound, usageError } from '../../platform/errors.ts';
import { isInside, workspacePath } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import { splitLines } from '../../platform/text/line-diff.ts';
import { sentence } from '../../platform/sentence.ts';
import { contentHash } from '../../snapshots/objects/hash.ts';
import { MAX_TEXT_BYTES } from '../../snapshots/version.ts';
import type { Checkout } from '../../store/checkouts.ts';
import type { Store } from '../../store/store.ts';
import { turnsChangingIn, turnsIn } from './find-turn.ts';
import { whoRan } from '../report/receipt.ts';
import { maskOfTurn } from '../secrets.ts';
import { readTurnState, snapshotsOfTurn } from '../turn-state.ts';
import { rootOf } from '../../checkouts/task-paths.ts';

/** The turn that wrote each line of a file as it is now. `path` is relative to the workspace. */
export async function blameFile(store: Store, workspace: string, path: string): Promise<BlameLine[]> {
  const file = textFile(workspace, path);
  const bytes = readFileSync(file);
  if (bytes.includes(0)) throw notText(path);
  const steps = checkoutsAround(store, workspace)
    .filter((each) => isInside(rootOf(each), file))
    .flatMap((each) => stepsFor(store, each, workspacePath(rootOf(each), file)))
    .sort((a, b) => a.operation.id - b.operation.id);

  const lines = splitLines(bytes.toString('latin1'));
  const seqs = await blame(steps, { file, lines, hash: await contentHash([bytes]) });
  const authors = new Map([...new Set(seqs)].map((seq) => [seq, authorOfLine(store, seq)]));
  const mask = await presentMask(store, workspace, steps);
  return lines.map((line, index) => ({
    line: index + 1,
    text: mask(Buffer.from(line.replace(/\r?\n$/, ''), 'latin1').toString()),
    ...authors.get(seqs[index]!)!,
  }));
}

/** Hides the secrets that the workspace holds now, and those that the latest turn to change the file knew. */
async function presentMask(store: Store, workspace: string, steps: BlameStep[]) {
  const seq = steps.findLast(({ operation }) => operation.turn_seq !== null)?.operation.turn_seq;
  const turn = seq ? store.turns.bySeq(seq) : turnsIn(store, workspace, { limit: 1 })[0];
  const snapshots = turn && snapshotsOfTurn(store, turn);
  if (!turn || !snapshots?.isPinned(turn.id)) return (text: string) => text;
  const { id } = await snapshots.snapshot({ limits: readTurnState(store, turn).limits, afterTurn: true });
  return (await maskOfTurn(store, turn, id)).text;
}

function authorOfLine(store: Store, seq: number | null) {
  const turn = seq === null ? undefined : store.turns.bySeq(seq);
  if (!turn) return { turn_id: null, session_id: null, agent: null };
  return { turn_id: turn.id, session_id: turn.session_id, agent: whoRan(store.turns.facts(turn.seq)) };
}

/**
 * The operations of the turns that changed the file, also under the names that a turn renamed it from, and their
 * undos and redos. All else shows as a gap between them.
 */
function stepsFor(store: Store, checkout: Checkout, name: string): BlameStep[] {
  const snapshots = snapshotsOf(checkout);
  const names = new Set([name]);
  const steps = new Map<string, BlameStep>();
  for (const path of names) {
    for (const { seq, id } of turnsChangingIn(store, checkout, path).reverse()) {
      if (!snapshots.isPinned(id)) continue;
      const { changes, git } = store.turns.summary(seq);
      const onlyMovedHead = git.length > 0 && !git.some(({ refs }) => refs.some(({ commits }) => commits));
      const renamedFrom = changes.find((change) => change.path === path)?.renamed_from;
      if (renamedFrom !== undefined) names.add(renamedFrom);
      const operations = store.operations.ofTurn(seq);
      for (const operation of operations)
        steps.set(`${operation.id} ${path}`, {
          snapshots,
          path,
          renamedFrom,
          onlyMovedHead,
          operation,
          reverses: [],
        });
      for (const operation of store.operations
        .targeting(seq)
        .filter(({ before, after }) => before !== after)) {
        const earlier = steps.get(`${operation.id} ${path}`)?.reverses ?? [];
        steps.set(`${operation.id} ${path}`, {
          snapshots,
          path,
          operation,
          reverses: [...earlier, ...operations],
        });
      }
    }
  }
  return [...steps.values()];
}

const notText = (path: string) =>
  usageError(
    'not_a_text_file',
    sentence`${path} is not a text file of at most 16 MiB, so it has no lines to blame.`,
    'Use `chimera log --path` for the turns that changed it.',
  );

/** The real path of a text file in the workspace that may be shown. */
function textFile(workspace: string, path: string) {
  const file = realPath(resolve(workspace, path));
  const stat = file && isInside(workspace, file) ? statSync(file, { throwIfNoEntry: false }) : undefined;
  if (!file || !stat)
    throw notFound(
      'no_such_file',
      sentence`There is no file ${path} in ${workspace}.`,
      'For one that was deleted, use `chimera log --path`.',
    );
  if (!stat.isFile() || stat.size > MAX_TEXT_BYTES) throw notText(path);
  if (isSecretFile(file) || /(^|\/)\.git\//.test(workspacePath(workspace, file)))
    throw usageError(
      'secret_file',
      sentence`${path} is a secret file, so its contents are not shown.`,
      'Use `chimera log --path` for the turns that changed it.',
    );
  return file;
}
