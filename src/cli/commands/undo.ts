import { resolve } from 'node:path';
import type { App } from '../../runtime/app.ts';
import type { Receipt } from '../../contract/receipt.ts';
import type { Direction, UndoRequest, UndoResult } from '../../contract/undo.ts';
import { ChimeraError, toChimeraError, usageError } from '../../platform/errors.ts';
import { isInside, workspacePath } from '../../platform/paths.ts';
import { changedAnything, shortId, subjectOf } from '../../turns/report/receipt.ts';
import { rebasedOn } from '../../platform/real-path.ts';
import { movedAnything } from '../../turns/report/undo.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { out, printJson } from '../output.ts';
import { printUndoResult } from '../render/receipt.ts';
import { progressPrinter } from '../render/transcript.ts';
import { withApp } from '../with-app.ts';

interface UndoFlags extends Flags {
  path?: string[];
  hunk?: UndoRequest['hunks'];
  all?: boolean;
  wait?: number;
  andLater?: boolean;
  dryRun?: boolean;
  onConflict?: UndoRequest['on_conflict'];
}

const move = (direction: Direction) => (turn: string | undefined, flags: UndoFlags) =>
  withApp(flags, async ({ app, workspace, cwd, signal }) => {
    const turnId = app.findTurn(turn, workspace);
    const locate = async (path: string) =>
      pathInTurn(path, await app.receipt(turnId).catch(() => ({ workspace, changes: [] })), cwd);
    const request: UndoRequest = {
      paths: flags.path && (await Promise.all(flags.path.map(locate))),
      hunks:
        flags.hunk &&
        (await Promise.all(flags.hunk.map(async (hunk) => ({ ...hunk, path: await locate(hunk.path) })))),
      all: flags.all,
      and_later: flags.andLater,
      dry_run: flags.dryRun,
      on_conflict: flags.onConflict,
    };
    const context = { wait: flags.wait, signal, onProgress: progressPrinter() };
    const result = await app[direction](turnId, request, context).catch((cause: unknown) => {
      const error = toChimeraError(cause);
      throw error.kind === 'internal' ? new ChimeraError('incomplete', error.info, { cause }) : error;
    });
    if (flags.json) printJson(result);
    else printUndoResult(out, result, { direction, turnId, dryRun: flags.dryRun });
    if (!flags.json && turn === undefined && didNothing(result)) await suggestTurn(app, workspace, direction);
    return result.ok ? EXIT.done : EXIT.undoIncomplete;
  });

const didNothing = (result: UndoResult) => result.ok && !movedAnything(result) && result.kept.length === 0;

const RECENT_TURNS = 20;

/** The default is the latest turn, which may only have talked, or be undone already. */
async function suggestTurn(app: App, workspace: string, direction: Direction) {
  const other = (await app.log(workspace, { limit: RECENT_TURNS }))
    .drop(1)
    .find((turn) => !turn.expired && turn.undone === (direction === 'redo') && changedAnything(turn));
  if (!other) return;
  out.line(`For the earlier turn "${subjectOf(other, 40)}": chimera ${direction} ${shortId(other.turn_id)}`);
}

export const undo = move('undo');
export const redo = move('redo');

/** A path starts at the current folder, as in git. One copied from the receipt works from a subfolder too. */
function pathInTurn(
  given: string,
  { workspace, changes }: Pick<Receipt, 'workspace' | 'changes'>,
  cwd: string,
) {
  const candidates = [isInside(workspace, cwd) ? cwd : workspace, workspace]
    .map((base) => rebasedOn(workspace, resolve(base, given)))
    .filter((path) => isInside(workspace, path))
    .map((path) => workspacePath(workspace, path) || '.');
  const changed = (path: string) =>
    path === '.' || changes.some((change) => `${change.path}/`.startsWith(`${path}/`));
  const path = candidates.find(changed) ?? candidates[0];
  if (path) return path;
  throw usageError(
    'bad_path',
    `${given} is outside the workspace ${workspace}.`,
    '`chimera show` lists the paths.',
  );
}
