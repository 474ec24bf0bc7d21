import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { findCheckout, overlapping, snapshotsOf } from '../checkouts/checkout.ts';
import type { BlameLine } from '../contract/history.ts';
import { blame, type BlameStep } from '../history/blame.ts';
import { notFound, usageError } from '../platform/errors.ts';
import { isInside, workspacePath } from '../platform/paths.ts';
import { realPath } from '../platform/real-path.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { splitLines } from '../platform/text/line-diff.ts';
import { contentHash } from '../snapshots/objects/hash.ts';
import { MAX_TEXT_BYTES } from '../snapshots/version.ts';
import type { Checkout } from '../store/checkouts.ts';
import type { Store } from '../store/store.ts';
import { turnsChanging } from './find.ts';
import { whoRan } from './report/receipt.ts';

/** The turn that wrote each line of a file as it is now. `path` is relative to the workspace. */
export async function blameFile(store: Store, workspace: string, path: string): Promise<BlameLine[]> {
  const file = textFile(workspace, path);
  const bytes = readFileSync(file);
  if (bytes.includes(0)) throw notText(path);
  const checkout = findCheckout(store, workspace);
  const checkouts = new Map(
    [...overlapping(store, workspace), ...(checkout ? [checkout] : [])].map((each) => [each.workspace, each]),
  );
  const steps = [...checkouts.values()]
    .filter((each) => isInside(each.workspace, file))
    .flatMap((each) => stepsFor(store, each, workspacePath(each.workspace, file)))
    .sort((a, b) => a.operation.id - b.operation.id);

  const lines = splitLines(bytes.toString('latin1'));
  const seqs = await blame(steps, { file, lines, hash: await contentHash([bytes]) });
  const authors = new Map([...new Set(seqs)].map((seq) => [seq, authorOfLine(store, seq)]));
  return lines.map((line, index) => ({
    line: index + 1,
    text: Buffer.from(line.replace(/\r?\n$/, ''), 'latin1').toString(),
    ...authors.get(seqs[index]!)!,
  }));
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
    for (const { seq, id } of turnsChanging(store, checkout, path).reverse()) {
      if (!snapshots.isPinned(id)) continue;
      const renamedFrom = store.turns
        .summary(seq)
        .changes.find((change) => change.path === path)?.renamed_from;
      if (renamedFrom !== undefined) names.add(renamedFrom);
      const operations = store.operations.ofTurn(seq);
      for (const operation of operations)
        steps.set(`${operation.id} ${path}`, { snapshots, path, renamedFrom, operation, reverses: [] });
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
    `${path} is not a text file of at most 16 MiB, so it has no lines to blame.`,
    'Use `chimera log --path` for the turns that changed it.',
  );

/** The real path of a text file in the workspace that may be shown. */
function textFile(workspace: string, path: string) {
  const file = realPath(resolve(workspace, path));
  const stat = file && isInside(workspace, file) ? statSync(file, { throwIfNoEntry: false }) : undefined;
  if (!file || !stat)
    throw notFound(
      'no_such_file',
      `There is no file ${path} in ${workspace}.`,
      'For one that was deleted, use `chimera log --path`.',
    );
  if (!stat.isFile() || stat.size > MAX_TEXT_BYTES) throw notText(path);
  if (isSecretFile(file) || /(^|\/)\.git\//.test(workspacePath(workspace, file)))
    throw usageError(
      'secret_file',
      `${path} is a secret file, so its contents are not shown.`,
      'Use `chimera log --path` for the turns that changed it.',
    );
  return file;
}
