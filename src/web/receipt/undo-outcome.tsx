import { CircleAlert, CircleHelp, GitMerge, History, Lock } from 'lucide-react';
import type { Receipt } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { Button } from '../ui/button.tsx';
import { Findings } from './findings.tsx';
import { runUndo, useUndoing } from './undo.tsx';

/** What the latest undo or redo did other than put files back. What it kept is on the receipt, and so outlives a reload. */
export function UndoOutcome({ receipt }: { receipt: Receipt }) {
  const { last } = useUndoing(receipt);
  const {
    failed = [],
    merged = [],
    inferred = [],
    turns = [],
    kept = receipt.undo_kept ?? [],
  } = last?.result ?? {};
  // Git state can be the user's too, and is in no list of changes.
  const yours = last?.direction === 'redo' ? [] : kept.filter(({ reason }) => reason.includes('`--all`'));
  const scope = last?.request ?? (receipt.undone ? {} : { paths: yours.map(({ path }) => path) });
  return (
    <>
      <Findings icon={CircleAlert} tone="bad" title={t('undo.failed')} items={failed}>
        <Button className="mt-2" onClick={() => runUndo(receipt, last!.direction, last!.request)}>
          {t('common.retry')}
        </Button>
      </Findings>
      <Findings icon={Lock} title={t('undo.kept')} items={kept}>
        {yours.length > 0 && !last?.request.all && (
          <Button className="mt-2" onClick={() => runUndo(receipt, 'undo', { ...scope, all: true })}>
            {t('undo.all')}
          </Button>
        )}
      </Findings>
      <Findings
        icon={GitMerge}
        title={t('undo.merged')}
        items={merged.map((path) => ({ path, reason: '' }))}
      />
      <Findings
        icon={History}
        title={t(last?.direction === 'redo' ? 'undo.alsoRedone' : 'undo.alsoUndone')}
        items={turns.flatMap(({ turn_id, message }) => (turn_id === receipt.turn_id ? [] : message))}
      />
      <Findings
        icon={CircleHelp}
        title={t('undo.inferred')}
        items={inferred.map((path) => ({ path, reason: '' }))}
      />
    </>
  );
}
