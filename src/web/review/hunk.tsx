import { MessageSquarePlus, Redo2, Undo2 } from 'lucide-react';
import type { Receipt } from '../../client/index.ts';
import { Patch } from '../code/code.tsx';
import { type Hunk, type LinePick, linesBetween, sideLines } from '../code/hunks.ts';
import { t } from '../i18n/language.ts';
import { runUndo } from '../receipt/undo.tsx';
import { editDraft, readDraft, useComments } from '../state/drafts.ts';
import { Button } from '../ui/button.tsx';
import { Badge } from '../ui/badges.tsx';
import { CommentBox, lineRange } from './comment-box.tsx';
import type { Scope } from './scope.ts';

const MAX_QUOTED_LINES = 40;

interface Props {
  receipt: Receipt;
  path: string;
  hunk: Hunk;
  index: number;
  undone: boolean;
  /** The file's only hunk, which the file's own button undoes. */
  alone: boolean;
  split: boolean;
  /** Shows each carriage return at a line's end as git does, where lines may differ in nothing else. */
  marksReturns: boolean;
  scope: Scope;
}

export function HunkView({ receipt, path, hunk, index, undone, alone, split, marksReturns, scope }: Props) {
  const { session_id: draftKey, turn_id: turnId } = receipt;
  const session = scope === 'conversation' ? draftKey : undefined;
  const readOnly = scope === 'attempt';
  const comments = useComments(draftKey).filter(
    (comment) =>
      comment.session === session &&
      (session || comment.turnId === turnId) &&
      comment.path === path &&
      sideLines(hunk, comment.side).some(({ number }) => number === comment.end),
  );

  function addComment(from: LinePick, to: LinePick, oneColumn = split) {
    const { side, start, end, lines } = linesBetween(hunk, from, to, oneColumn);
    const half = MAX_QUOTED_LINES / 2;
    const quoted =
      lines.length > MAX_QUOTED_LINES ? [...lines.slice(0, half), '…', ...lines.slice(-half)] : lines;
    const quote = quoted.map((line) => line.trimEnd()).join('\n');
    const comment = { id: `${Date.now()} ${Math.random()}`, turnId, path, side, start, end, quote, text: '' };
    const anchor = sideLines(hunk, side)
      .filter(({ number }) => number >= start && number <= Math.min(end, start + half))
      .map(({ text }) => text);
    const added = session ? { ...comment, session, anchor } : comment;
    editDraft(draftKey, { comments: [...readDraft(draftKey).comments, added] });
  }

  const side = hunk.lines.some((line) => line[0] === '+') ? 'additions' : 'deletions';
  const changed = sideLines(hunk, side).filter((line) => line.changed);
  const [first, last] = [changed[0]?.number ?? 0, changed.at(-1)?.number ?? 0];
  return (
    <div className="border-t">
      <div className="flex h-7.5 items-center gap-1 bg-wash/60 pr-1 pl-3 text-xs text-soft">
        <span className="mr-auto truncate">{lineRange(first, last)}</span>
        {undone && !alone && <Badge tone="accent">{t('undo.undone')}</Badge>}
        {!readOnly && (
          <Button
            look="quiet"
            icon={MessageSquarePlus}
            className="h-6! px-1.5!"
            onClick={() => addComment({ side, number: first }, { side, number: last }, true)}
          >
            {t('review.comment')}
          </Button>
        )}
        {scope === 'turn' && !alone && (
          <Button
            look="quiet"
            icon={undone ? Redo2 : Undo2}
            className="h-6! px-1.5!"
            onClick={() =>
              runUndo(receipt, undone ? 'redo' : 'undo', { hunks: [{ path, index }], all: true })
            }
          >
            {t(undone ? 'review.redoHunk' : 'review.undoHunk')}
          </Button>
        )}
      </div>
      <div className={undone ? 'grayscale' : ''}>
        <Patch
          numbered
          patch={marksReturns ? hunk.patch.replaceAll('\r\n', '^M\n') : hunk.patch}
          split={split}
          notes={comments.map((comment) => ({
            side: comment.side,
            lineNumber: comment.end,
            metadata: { content: <CommentBox key={comment.id} draftKey={draftKey} comment={comment} /> },
          }))}
          onPickLines={
            readOnly
              ? undefined
              : ({ start, end, side: from = 'additions', endSide = from }) =>
                  addComment({ side: from, number: start }, { side: endSide, number: end })
          }
        />
      </div>
    </div>
  );
}
