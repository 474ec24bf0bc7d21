import { Redo2, Undo2 } from 'lucide-react';
import { memo, type ReactNode, useMemo, useState } from 'react';
import type { Change, Receipt } from '../../client/index.ts';
import { splitPatch } from '../code/hunks.ts';
import { t } from '../i18n/language.ts';
import { sayError } from '../i18n/server/say.ts';
import { ChangeLine } from '../receipt/changes.tsx';
import { runUndo } from '../receipt/undo.tsx';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { Button } from '../ui/button.tsx';
import { FoldArrow, useFold } from '../ui/fold.tsx';
import { Badge } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';
import { factsOf, FileFacts, hasLink, lineEndsDiffer } from './file-facts.tsx';
import { HunkView } from './hunk.tsx';
import { ImageSides, isImage } from './image-sides.tsx';
import { type Scope, subjectOf } from './scope.ts';

/** A diff is drawn this many lines at a time, since each costs several elements. */
const LINES_AT_ONCE = 600;
const MAX_HIGHLIGHTED_LINES = 5000;
const LINE_PX = 19;

const Note = ({ children }: { children: ReactNode }) => (
  <div className="border-t px-3 py-3 text-center text-soft">{children}</div>
);

interface Props {
  receipt: Receipt;
  change: Change;
  split: boolean;
  scope: Scope;
}

export const FileSection = memo(({ receipt, change, split, scope }: Props) => {
  const subject = subjectOf(receipt, scope);
  const { path } = change;
  const [open, toggle] = useFold(`review ${JSON.stringify(subject)} ${path}`, true);
  const { value: diff, error } = useLoaded([subject, path], () => api.fileDiff(subject, path), receipt);
  const patch = diff?.patch;
  const hunks = useMemo(() => splitPatch(patch ?? ''), [patch]);
  const [budget, setBudget] = useState(LINES_AT_ONCE);
  const undone = diff?.undone ?? receipt.undone;

  function body() {
    if (error) return <Note>{sayError(error)}</Note>;
    // Room for about the lines to come, or every file of a long list would be in sight and load at once.
    if (!diff)
      return (
        <div
          className="border-t"
          style={{ height: Math.min((change.added ?? 0) + (change.removed ?? 0) + 8, 40) * LINE_PX }}
        />
      );
    // A patch has a link's target as if it were a line. Only the side that is a file has any.
    if (hasLink(diff) && !diff.withheld) {
      const sign = diff.before?.type === 'file' ? '-' : diff.after?.type === 'file' && '+';
      const text = hunks.flatMap((hunk) => hunk.lines.filter((line) => line[0] === sign)).join('\n');
      return text && <Output text={text} className="border-t" />;
    }
    if (
      isImage(path) &&
      !hasLink(diff) &&
      diff.withheld !== 'secret' &&
      diff.withheld !== 'folder' &&
      hunks.length === 0
    )
      return <ImageSides subject={subject} path={path} />;
    if (hunks.length === 0)
      return (
        (diff.withheld || factsOf(diff).length === 0) && (
          <Note>{t(`review.${diff.withheld ?? 'noLines'}`)}</Note>
        )
      );
    let lines = 0;
    const shown = hunks.filter((hunk) => (lines += hunk.lines.length) <= budget);
    return (
      <>
        {shown.map((hunk, index) =>
          hunk.lines.length > MAX_HIGHLIGHTED_LINES ? (
            <Output key={index} text={hunk.lines.join('\n')} className="max-h-[70vh]! border-t" />
          ) : (
            <HunkView
              key={index}
              {...{ receipt, path, hunk, index, scope }}
              marksReturns={lineEndsDiffer(diff)}
              split={split && change.kind === 'modified'}
              alone={hunks.length === 1}
              undone={undone || diff.undone_hunks.includes(index)}
            />
          ),
        )}
        {shown.length < hunks.length && (
          <Note>
            <Button onClick={() => setBudget(budget + hunks[shown.length]!.lines.length + LINES_AT_ONCE)}>
              {t('review.showLines', {
                count: hunks.slice(shown.length).reduce((sum, hunk) => sum + hunk.lines.length, 0),
              })}
            </Button>
          </Note>
        )}
      </>
    );
  }

  return (
    <div className="px-3 pt-3">
      <section aria-label={path} className="card overflow-clip!">
        <div className="sticky top-0 z-10 -mb-px flex items-center gap-1.5 border-b bg-card pr-1">
          <button
            type="button"
            aria-expanded={open}
            onClick={toggle}
            className="flex min-h-9 min-w-0 flex-1 items-center gap-2 py-1 pl-2.5 text-left"
          >
            <FoldArrow open={open} />
            <ChangeLine change={change} receipt={receipt} />
          </button>
          {undone && <Badge tone="accent">{t('undo.undone')}</Badge>}
          {scope !== 'turn' ? (
            <span className="w-0.5" />
          ) : (
            <Button
              look="quiet"
              icon={undone ? Redo2 : Undo2}
              label={t(undone ? 'review.redoFile' : 'review.undoFile')}
              onClick={() => runUndo(receipt, undone ? 'redo' : 'undo', { paths: [path], all: true })}
            />
          )}
        </div>
        {open && diff && <FileFacts diff={diff} />}
        {open && body()}
      </section>
    </div>
  );
});
