import type { App } from '../../runtime/app.ts';
import type { Receipt } from '../../contract/receipt.ts';
import type { Direction, UndoRequest, UndoResult } from '../../contract/undo.ts';
import { ChimeraError, toChimeraError } from '../../platform/errors.ts';
import { isAtOrBelow } from '../../snapshots/version.ts';
import { changedAnything, shortId, subjectOf } from '../../turns/report/receipt.ts';
import { movedAnything, turnsSection } from '../../turns/report/undo.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printJson } from '../output.ts';
import { printUndoResult } from '../render/receipt.ts';
import { printSections } from '../render/sections.ts';
import { progressPrinter } from '../render/transcript.ts';
import { withApp } from '../with-app.ts';
import { typedPath } from '../workspace-path.ts';

interface UndoFlags extends Flags {
  path?: string[];
  hunk?: UndoRequest['hunks'];
  all?: boolean;
  wait?: number;
  andLater?: boolean;
  fromCall?: number;
  yes?: boolean;
  dryRun?: boolean;
  onConflict?: UndoRequest['on_conflict'];
}

const move = (direction: Direction) => (turn: string | undefined, flags: UndoFlags) =>
  withApp(flags, async ({ app, workspace, cwd, signal }) => {
    const isPlainRedo = direction === 'redo' && turn === undefined && !flags.andLater;
    const turnId = isPlainRedo ? app.latestUndone(workspace) : app.findTurn(turn, workspace);
    const locate = async (path: string) =>
      pathInTurn(
        path,
        await app.receipt(turnId).then(
          // In a task's folder, paths start there.
          (receipt) => (receipt.task && app.taskFolder(workspace) ? { ...receipt, workspace } : receipt),
          () => ({ workspace, changes: [] }),
        ),
        cwd,
      );
    const request: UndoRequest = {
      paths: flags.path && (await Promise.all(flags.path.map(locate))),
      hunks:
        flags.hunk &&
        (await Promise.all(flags.hunk.map(async (hunk) => ({ ...hunk, path: await locate(hunk.path) })))),
      from_call: flags.fromCall,
      all: flags.all,
      and_later: flags.andLater,
      together: isPlainRedo,
      dry_run: flags.dryRun,
      on_conflict: flags.onConflict,
    };
    const asks = direction === 'undo' && flags.andLater && !flags.yes && !flags.dryRun;
    if (asks && !(await mayUndoOthers(app, turnId, request, signal)))
      throw new ChimeraError('cancelled', {
        code: 'cancelled',
        message: 'Nothing was undone.',
        fix: 'Leave out --and-later to undo that turn alone.',
      });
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
    .find(
      (turn) =>
        !turn.expired && !turn.running && turn.undone === (direction === 'redo') && changedAnything(turn),
    );
  if (!other) return;
  out.line(`For the earlier turn "${subjectOf(other, 40)}": chimera ${direction} ${shortId(other.turn_id)}`);
}

export const undo = move('undo');
export const redo = move('redo');

const pathInTurn = (
  given: string,
  { workspace, changes }: Pick<Receipt, 'workspace' | 'changes'>,
  cwd: string,
) =>
  typedPath(
    given,
    { workspace, cwd },
    (path) => path === '.' || changes.some((change) => isAtOrBelow(path, change.path)),
  );

/** Going back in time also takes the later turns of other conversations, so a person who is there is asked. */
async function mayUndoOthers(app: App, turnId: string, request: UndoRequest, signal: AbortSignal) {
  const { canAsk } = await import('../follow.ts');
  if (!canAsk()) return true;
  const { turns, conflicts } = await app.undo(turnId, { ...request, dry_run: true }, { signal });
  const { session_id } = await app.receipt(turnId).catch(() => ({ session_id: null }));
  const others = turns.filter((turn) => turn.session_id !== session_id);
  if (others.length === 0 || conflicts.length > 0) return true;
  printSections(err, turnsSection('Also undoes', 'of other conversations', others), Infinity);
  return (await import('../ask.ts')).confirm('Undo them too?', signal);
}
