import { SquareArrowRight, SquareDot, SquareMinus, SquarePlus } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { type ChangeRow, changeTotals, groupChanges } from '../../client/change-rows.ts';
import type { Receipt } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { showReview } from '../state/route.ts';
import { Badge, FilePath, LineCounts } from '../ui/badges.tsx';

const FIRST_CHANGES = 6;

const KINDS = {
  added: { Icon: SquarePlus, colour: 'text-good' },
  modified: { Icon: SquareDot, colour: 'text-soft' },
  renamed: { Icon: SquareArrowRight, colour: 'text-soft' },
  deleted: { Icon: SquareMinus, colour: 'text-bad' },
};

export function ChangeKind({ kind }: Pick<ChangeRow, 'kind'>) {
  const { Icon, colour } = KINDS[kind];
  return <Icon aria-label={t(`change.${kind}`)} className={colour} />;
}

/** A plain command reports nothing, so silence means something only from an agent. */
const unmentioned = (change: ChangeRow, { executor }: Receipt) =>
  executor !== 'command' && change.by === 'executor' && !change.reported;

interface LineProps {
  change: ChangeRow;
  receipt: Receipt;
  /** More badges. */
  children?: ReactNode;
}

export function ChangeLine({ change, receipt, children }: LineProps) {
  return (
    <>
      <ChangeKind kind={change.kind} />
      <span className="flex min-w-0 flex-1 flex-wrap items-center gap-x-2 gap-y-0.5">
        {change.from !== undefined && (
          <>
            <FilePath path={change.from} />
            <span className="text-soft">→</span>
          </>
        )}
        <FilePath path={change.path} />
        {change.count !== undefined && <Badge>{t('change.files', { count: change.count })}</Badge>}
        {change.outside_write_region && <Badge tone="bad">{t('change.outside')}</Badge>}
        {unmentioned(change, receipt) && (
          <Badge tone="warn" hint={t('change.unmentionedHint')}>
            {t('change.unmentioned')}
          </Badge>
        )}
        {change.by !== 'executor' && (
          <Badge tone="accent" hint={t(`change.${change.by}Hint`)}>
            {t(`change.${change.by}`)}
          </Badge>
        )}
        {change.ignored && <Badge>{t('change.ignored')}</Badge>}
        {change.binary && <Badge>{t('change.binary')}</Badge>}
        {children}
      </span>
      <LineCounts added={change.added} removed={change.removed} />
    </>
  );
}

export function ChangeTotals({ receipt: { changes, undone, partly_undone } }: { receipt: Receipt }) {
  const { files, ignored, added, removed } = useMemo(() => changeTotals(changes), [changes]);
  return (
    <span className="flex items-baseline gap-2 whitespace-nowrap">
      {changes.length === 0 && t('change.none')}
      {files > 0 && t('change.changed', { count: files })}
      <LineCounts added={added} removed={removed} />
      {ignored > 0 && (
        <span className="font-normal text-soft">{t('change.ignoredFiles', { count: ignored })}</span>
      )}
      {(undone || partly_undone) && <Badge tone="accent">{t(undone ? 'undo.undone' : 'undo.partly')}</Badge>}
    </span>
  );
}

export function ChangeList({ receipt }: { receipt: Receipt }) {
  const { changes, turn_id: turnId } = receipt;
  const { rows } = useMemo(() => groupChanges(changes), [changes]);
  // Where not all fit, the surprises come first.
  const weight = (change: ChangeRow) =>
    4 * Number(change.outside_write_region) +
    3 * Number(!!change.undone) +
    Number(unmentioned(change, receipt)) -
    2 * Number(change.ignored);
  const shown =
    rows.length > FIRST_CHANGES + 1
      ? rows.toSorted((a, b) => weight(b) - weight(a)).slice(0, FIRST_CHANGES)
      : rows;
  const line = 'flex min-h-6.5 w-full items-center gap-2 px-3 py-0.5 text-left enabled:hover:bg-wash';
  return (
    <div className="py-1.5">
      <p className="caption px-3 py-0.5">
        <ChangeTotals receipt={receipt} />
      </p>
      {shown.map((change) => (
        <button
          key={`${change.by} ${change.kind} ${change.path}`}
          type="button"
          disabled={receipt.expired}
          className={`${line} ${change.undone === 'all' || (receipt.undone && change.by !== 'unknown') ? 'grayscale [&_.truncate]:line-through' : ''}`}
          onClick={() => showReview({ turnId, path: change.firstFile ?? change.path })}
        >
          <ChangeLine change={change} receipt={receipt}>
            {change.undone && (
              <Badge tone="accent">
                {t(change.undone === 'all' ? 'change.undone' : 'change.undoneInPart')}
              </Badge>
            )}
          </ChangeLine>
        </button>
      ))}
      {shown.length < rows.length && (
        <button
          type="button"
          disabled={receipt.expired}
          className={`${line} caption pl-8.5`}
          onClick={() => showReview({ turnId })}
        >
          {t('common.more', { count: rows.length - shown.length })}
        </button>
      )}
    </div>
  );
}
