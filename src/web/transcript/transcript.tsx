import { ArrowDown, ChevronsUpDown } from 'lucide-react';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { Virtualizer } from 'virtua';
import type { SessionTurn } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { ReceiptCard } from '../receipt/card.tsx';
import { readEvents, useTimelines } from '../state/conversation.ts';
import { Button } from '../ui/button.tsx';
import { useFolds } from '../ui/fold.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { EditMessageButton, ReplacedTurns } from './edit-message.tsx';
import { conversationRows, type Row } from './rows.ts';
import { SentAttachments } from './sent-attachments.tsx';
import { StepView } from './step.tsx';
import { WORK_LINE } from './tool-call.tsx';
import { UserMessage } from './user-message.tsx';
import { Working } from './working.tsx';

function RowView({ row, latest }: { row: Row; latest: boolean }) {
  const { turn } = row;
  switch (row.kind) {
    case 'message':
      return (
        <UserMessage id={row.key} text={turn.message} action={<EditMessageButton turn={turn} />}>
          <SentAttachments turn={turn} />
        </UserMessage>
      );
    case 'replaced':
      return <ReplacedTurns id={row.key} count={row.count} />;
    case 'folded':
      return (
        <button
          type="button"
          className={`${WORK_LINE} flex items-center gap-2 hover:bg-wash`}
          onClick={() => readEvents(turn.turn_id).catch(reportFailure)}
        >
          <ChevronsUpDown />
          {t('turn.showWork')}
        </button>
      );
    case 'step':
      return <StepView id={row.key} step={row.step} receipt={turn.receipt} last={row.last} />;
    case 'working':
      return <Working turnId={turn.turn_id} since={turn.started_at} />;
    case 'receipt':
      return <ReceiptCard receipt={row.receipt} latest={latest} />;
  }
}

const NEAR_END_PX = 24;

function RowList({ turns }: { turns: SessionTurn[] }) {
  const timelines = useTimelines();
  const folds = useFolds();
  const latest = turns.at(-1);
  const rows = useMemo(() => conversationRows(turns, timelines, folds), [turns, timelines, folds]);
  const scroller = useRef<HTMLDivElement>(null);
  // The view keeps to the end until the user scrolls up or opens something.
  const pinned = useRef(true);
  const touchedAt = useRef(-Infinity);
  const [away, setAway] = useState(false);

  function toEnd() {
    pinned.current = true;
    scroller.current!.scrollTop = scroller.current!.scrollHeight;
  }

  useLayoutEffect(() => {
    const element = scroller.current!;
    const atEnd = () => element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX;
    let lastTop = 0;
    let lastHeight = 0;
    function onScroll() {
      // The list moves the offset itself as it measures rows, and then the height changes too.
      const byUser = element.scrollHeight === lastHeight || performance.now() - touchedAt.current < 300;
      if (atEnd()) pinned.current = true;
      else if (element.scrollTop < lastTop && byUser) pinned.current = false;
      [lastTop, lastHeight] = [element.scrollTop, element.scrollHeight];
      setAway(!pinned.current);
    }
    const sizes = new ResizeObserver(() => {
      // A prompt below can shrink and grow within a frame. That must not move the offset, as the user would.
      element.style.height = `${element.parentElement!.getBoundingClientRect().height}px`;
      if (pinned.current) toEnd();
      else onScroll();
    });
    sizes.observe(element.parentElement!);
    sizes.observe(element.firstElementChild!);
    element.addEventListener('scroll', onScroll);
    return () => {
      sizes.disconnect();
      element.removeEventListener('scroll', onScroll);
    };
  }, []);

  useLayoutEffect(toEnd, [latest?.turn_id]);

  const touch = (event: { timeStamp: number }) => (touchedAt.current = event.timeStamp);
  return (
    <div className="relative min-h-0 flex-1">
      <Scroller
        ref={scroller}
        role="log"
        aria-live="off"
        aria-label={t('turn.transcript')}

        onWheelCapture={touch}
        onTouchMoveCapture={touch}
        onKeyDownCapture={touch}
        onClickCapture={({ target }) => {
          if ((target as Element).closest('[aria-expanded=false]:not([aria-haspopup])'))
            pinned.current = false;
        }}
        className="h-full overflow-x-hidden mask-b-from-[calc(100%-1.25rem)] [overflow-anchor:none]"
      >
        {/* As wide as the page, so that a scroll bar does not push it out of line with the composer. */}
        <div className="w-[100cqw] pb-6">
          <Virtualizer scrollRef={scroller} data={rows} bufferSize={400}>
            {(row) => (
              <div key={row.key} className="column flow-root">
                <div
                  className={`flow-root ${row.kind !== 'replaced' && row.turn.receipt?.replaced_by ? 'border-l-2 pl-4' : ''}`}
                >
                  <RowView row={row} latest={row.turn === latest} />
                </div>
              </div>
            )}
          </Virtualizer>
        </div>
      </Scroller>
      {away && (
        <Button
          icon={ArrowDown}
          label={t('turn.toEnd')}
          onClick={toEnd}
          className="absolute bottom-3 left-1/2 -translate-x-1/2 rounded-full! hover:bg-card!"
        />
      )}
    </div>
  );
}

const HISTORY_WAIT_MS = 300;

/** Opens with the last turn's events, which would push away rows that were drawn before them. */
export function Transcript({ turns }: { turns: SessionTurn[] }) {
  const latest = turns.at(-1);
  const isComplete = useTimelines((timelines) => !latest?.receipt || latest.turn_id in timelines);
  const [hasOpened, setHasOpened] = useState(isComplete);
  if (isComplete && !hasOpened) setHasOpened(true);
  useEffect(() => {
    const timer = setTimeout(setHasOpened, HISTORY_WAIT_MS, true);
    return () => clearTimeout(timer);
  }, []);
  return hasOpened ? <RowList turns={turns} /> : <div className="flex-1" />;
}
