import { Columns2, Rows2, Search, X } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { Virtualizer, type VirtualizerHandle, VList } from 'virtua';
import type { Receipt } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { sayError } from '../i18n/server/say.ts';
import { UndoButtons } from '../receipt/card.tsx';
import { ChangeKind, ChangeTotals } from '../receipt/changes.tsx';
import { UndoOutcome } from '../receipt/undo-outcome.tsx';
import { api } from '../state/api.ts';
import { useComments } from '../state/drafts.ts';
import { useLoaded } from '../state/loaded.ts';
import { usePreferences } from '../state/preferences.ts';
import { type Reviewed, showReview } from '../state/route.ts';
import { Button } from '../ui/button.tsx';
import { FilePath, Spinner } from '../ui/badges.tsx';
import { Picker } from '../ui/menu.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { useKeys } from '../ui/shortcut.ts';
import { FileSection } from './file-section.tsx';

const FEW_FILES = 5;

interface Props {
  receipt: Receipt;
  reviewed: Reviewed;
  /** A race attempt, which lives in a copy and so has nothing to undo. */
  readOnly?: boolean;
  /** Its conversation has other turns. */
  several?: boolean;
  title?: string;
}

/** For the whole conversation, a receipt that lists all the changes that stand. */
function useReviewed(turn: Receipt, whole: boolean) {
  const session = turn.session_id;
  const { value, error, fresh } = useLoaded(
    [session, whole],
    () => (whole ? api.changes({ session }) : null),
    turn,
  );
  const changes = fresh ? value : undefined;
  const receipt = useMemo(
    () => (whole ? { ...turn, changes: changes ?? [], undone: false, partly_undone: false } : turn),
    [turn, whole, changes],
  );
  return { receipt, error, loading: whole && !changes };
}

export default function Review({
  receipt: turn,
  reviewed,
  readOnly,
  several,
  title = t('review.title'),
}: Props) {
  const scope = readOnly ? 'attempt' : reviewed.whole ? 'conversation' : 'turn';
  const { receipt, error, loading } = useReviewed(turn, scope === 'conversation');
  const split = usePreferences((preferences) => preferences.splitDiff);
  const comments = useComments(receipt.session_id).filter(({ text }) => text.trim()).length;
  const [filter, setFilter] = useState('');
  const [current, setCurrent] = useState(0);
  const changes = useMemo(
    () => receipt.changes.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase())),
    [receipt, filter],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const files = useRef<VirtualizerHandle>(null);
  const close = () => showReview(null);

  function jumpTo(index: number) {
    if (!changes[index]) return;
    files.current?.scrollToIndex(index);
    setCurrent(index);
  }

  useEffect(() => {
    scroller.current!.focus();
    const index = changes.findIndex(({ path }) => path === reviewed.path);
    if (index >= 0) files.current!.scrollToIndex(index);
    // oxlint-disable-next-line react-hooks/exhaustive-deps -- only a new request to show a file moves the view
  }, [reviewed, loading]);

  useKeys(({ key, target, ctrlKey, metaKey, altKey }) => {
    if (key === 'Escape') close();
    if (ctrlKey || metaKey || altKey || (target as Element).matches('input, textarea')) return;
    if (key === 'j' || key === 'k') jumpTo(current + (key === 'j' ? 1 : -1));
  });

  const many = receipt.changes.length > FEW_FILES;
  const layout = (isSplit: boolean) => (
    <Button
      look="quiet"
      icon={isSplit ? Columns2 : Rows2}
      label={t(isSplit ? 'review.split' : 'review.unified')}
      aria-pressed={split === isSplit}
      className="aria-pressed:bg-press aria-pressed:text-ink"
      onClick={() => usePreferences.setState({ splitDiff: isSplit })}
    />
  );
  return (
    <aside aria-label={t('review.title')} className="@container/review flex h-full flex-col bg-side">
      <div className="relative flex min-h-11 shrink-0 flex-wrap items-center gap-1.5 border-b bg-page py-1.75 pr-10.5 pl-4">
        <h2 className="mr-1 font-semibold">{title}</h2>
        {several && (
          <Picker
            label={t('review.scope')}
            value={scope}
            choices={(['turn', 'conversation'] as const).map((id) => ({ id, name: t(`review.${id}`) }))}
            onChange={(id) => showReview({ turnId: turn.turn_id, whole: id === 'conversation' })}
          />
        )}
        <span className="mr-auto text-xs text-soft">{!loading && <ChangeTotals receipt={receipt} />}</span>
        <span className="flex">
          {layout(false)}
          {layout(true)}
        </span>
        {scope === 'turn' && <UndoButtons receipt={receipt} />}
        <Button
          look="quiet"
          icon={X}
          label={t('common.close')}
          className="absolute top-2 right-2"
          onClick={close}
        />
      </div>
      <div className="max-h-48 shrink-0 divide-y overflow-y-auto bg-page not-empty:border-b">
        {scope === 'turn' && <UndoOutcome receipt={receipt} />}
      </div>
      {many && (
        <label className="flex h-9 shrink-0 items-center gap-2 border-b bg-page px-4">
          <Search className="text-soft" />
          <input
            aria-label={t('review.filter')}
            placeholder={t('review.filter')}
            className="min-w-0 flex-1 outline-none"
            value={filter}
            onChange={({ target }) => setFilter(target.value)}
          />
        </label>
      )}
      <div className="flex min-h-0 flex-1">
        {many && (
          <nav aria-label={t('review.files')} className="w-52 shrink-0 border-r py-2 @max-2xl/review:hidden">
            <VList data={changes} itemSize={26}>
              {({ path, kind }, index) => (
                <button
                  key={path}
                  type="button"
                  aria-current={index === current}
                  className="flex h-6.5 w-full items-center gap-2 px-3 hover:bg-wash aria-[current=true]:bg-press"
                  onClick={() => jumpTo(index)}
                >
                  <ChangeKind kind={kind} />
                  <FilePath path={path} />
                </button>
              )}
            </VList>
          </nav>
        )}
        <Scroller ref={scroller} className="min-w-0 flex-1 pb-3 outline-none [overflow-anchor:none]">
          {changes.length === 0 && (
            <p className="flex justify-center p-6 text-soft">
              {error ? (
                sayError(error)
              ) : loading ? (
                <Spinner />
              ) : (
                t(filter ? 'common.noMatch' : 'review.nothingStands')
              )}
            </p>
          )}
          <Virtualizer
            key={`${scope} ${filter}`}
            ref={files}
            scrollRef={scroller}
            data={changes}
            onScroll={(offset) => setCurrent(files.current!.findItemIndex(offset + 16))}
          >
            {(change) => <FileSection key={change.path} {...{ receipt, change, split, scope }} />}
          </Virtualizer>
        </Scroller>
      </div>
      {comments > 0 && (
        <div className="flex shrink-0 items-center justify-between gap-2 border-t bg-page py-2 pr-2 pl-4 text-soft">
          {t('review.comments', { count: comments })}
          <Button look="solid" onClick={close}>
            {t('review.toMessage')}
          </Button>
        </div>
      )}
    </aside>
  );
}
