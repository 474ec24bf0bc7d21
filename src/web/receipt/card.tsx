import { Copy, FileDiff, History, Redo2, RefreshCw, Undo2 } from 'lucide-react';
import { memo, useState } from 'react';
import type { Receipt } from '../../client/index.ts';
import { useExecutorName } from '../composer/executor-names.ts';
import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { reloadConversation } from '../state/conversation.ts';
import { showReview } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { FoldArrow, useFold } from '../ui/fold.tsx';
import { Badge, Spinner } from '../ui/badges.tsx';
import { ActionMenu } from '../ui/menu.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { Calls } from './calls.tsx';
import { cost, Facts, totalTime } from './facts.tsx';
import { ReceiptSections } from './sections.tsx';
import { UndoOutcome } from './undo-outcome.tsx';
import { runUndo, useUndoing } from './undo.tsx';

const changedAnything = ({ changes, folders, git, hazards }: Receipt) =>
  changes.length + folders.length + git.length + hazards.length > 0;
export const canUndo = (receipt: Receipt) => !receipt.expired && !receipt.undone && changedAnything(receipt);
export const canRedo = (receipt: Receipt) => !receipt.expired && (receipt.undone || receipt.partly_undone);
export const canReview = (receipt: Receipt) => !receipt.expired && receipt.changes.length > 0;

export function UndoButtons({ receipt }: { receipt: Receipt }) {
  const { busy } = useUndoing(receipt);
  // One button serves both ways, so that the focus stays on it.
  const direction = canUndo(receipt) ? 'undo' : 'redo';
  return (
    <>
      {receipt.expired && changedAnything(receipt) && (
        <Badge hint={t('undo.expiredHint')}>{t('undo.expired')}</Badge>
      )}
      {canUndo(receipt) && canRedo(receipt) && (
        <Button icon={Redo2} onClick={() => runUndo(receipt, 'redo')}>
          {t('undo.redo')}
        </Button>
      )}
      {(canUndo(receipt) || canRedo(receipt)) && (
        <Button aria-busy={busy} onClick={() => busy || runUndo(receipt, direction)}>
          {busy ? <Spinner /> : direction === 'undo' ? <Undo2 /> : <Redo2 />}
          {t(`undo.${direction}`)}
        </Button>
      )}
    </>
  );
}

export const ReceiptCard = memo(({ receipt, latest }: { receipt: Receipt; latest: boolean }) => {
  const { turn_id: turnId } = receipt;
  const [factsOpen, toggleFacts] = useFold(`${turnId} facts`);
  const [verifying, setVerifying] = useState(false);
  const runner = useExecutorName()(receipt.external ?? receipt.executor);
  // Another conversation may have worked here since.
  const followed = useServer(({ sessions }) =>
    sessions.some(
      ({ id, workspace, updated_at }) =>
        id !== receipt.session_id && workspace === receipt.workspace && updated_at > receipt.started_at,
    ),
  );
  async function verify() {
    setVerifying(true);
    await api.verify(turnId).then(reloadConversation, reportFailure);
    setVerifying(false);
  }
  const copy = () => navigator.clipboard.writeText(receipt.answer).catch(reportFailure);
  return (
    <section aria-label={t('receipt.title')} className="card mt-2.5 mb-1 divide-y">
      <ReceiptSections receipt={receipt} brief={!latest} />
      <Calls receipt={receipt} canUndo={canUndo(receipt)} />
      <UndoOutcome receipt={receipt} />
      {verifying && (
        <p className="flex items-center gap-2 px-3 py-2 text-soft">
          <Spinner />
          {t('receipt.verifying')}
        </p>
      )}
      <div className="flex flex-wrap items-center justify-between gap-1.5 bg-wash/60 p-1.5">
        <div className="flex min-w-0 flex-1 basis-40">
          <Button
            look="quiet"
            aria-expanded={factsOpen}
            title={t('receipt.details')}
            onClick={toggleFacts}
            className="max-w-full px-1.5! text-xs font-normal!"
          >
            <span className="truncate">
              {[
                receipt.changes.length + receipt.folders.length === 0 && t('change.none'),
                runner,
                totalTime(receipt),
                cost(receipt),
              ]
                .filter(Boolean)
                .join(' · ')}
            </span>
            <FoldArrow open={factsOpen} />
          </Button>
        </div>
        {/* A tall receipt ends with its top, where the hazards are, out of sight. */}
        {receipt.hazards.length > 0 && !receipt.undone && (
          <Badge tone="bad" hint={t('receipt.hazards')}>
            {t('receipt.hazardsAbove')}
          </Badge>
        )}
        <div className="ml-auto flex flex-wrap items-center justify-end gap-1.5">
          {canReview(receipt) && (
            <Button look="quiet" icon={FileDiff} onClick={() => showReview({ turnId })}>
              {t('review.title')}
            </Button>
          )}
          <UndoButtons receipt={receipt} />
          <ActionMenu
            label={t('receipt.actions')}
            actions={[
              latest && !receipt.expired && { name: t('receipt.verify'), icon: RefreshCw, run: verify },
              (!latest || followed) &&
                !receipt.expired && {
                  name: t('undo.andLater'),
                  icon: History,
                  run: () => runUndo(receipt, 'undo', { and_later: true }),
                },
              { name: t('receipt.copyAnswer'), icon: Copy, run: copy },
            ]}
          />
        </div>
      </div>
      {factsOpen && <Facts receipt={receipt} />}
    </section>
  );
});
