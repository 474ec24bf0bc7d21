import { CircleAlert, CircleHelp, GitMerge, Lock } from 'lucide-react';
import type { Receipt } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { Button } from '../ui/button.tsx';
import { Findings } from './findings.tsx';
import { runUndo, useUndoing } from './undo.tsx';

/** What the last undo or redo did other than put files back. */
export function UndoOutcome({ receipt }: { receipt: Receipt }) {
  const { last } = useUndoing(receipt.turn_id);
  if (!last) return null;
  const { direction, request, result } = last;
  // Git state can be the user's too, and is in no list of changes.
  const keptAsYours = result.kept.some(({ reason }) => reason.includes('`--all`'));
  return (
    <>
      <Findings
        icon={CircleAlert}
        tone="bad"
        title={t('undo.failed')}
        items={[...result.failed, ...result.conflicts]}
      >
        <Button className="mt-2" onClick={() => runUndo(receipt, direction, request)}>
          {t('common.retry')}
        </Button>
      </Findings>
      <Findings icon={Lock} title={t('undo.kept')} items={result.kept}>
        {direction === 'undo' && !request.all && keptAsYours && (
          <Button className="mt-2" onClick={() => runUndo(receipt, direction, { ...request, all: true })}>
            {t('undo.all')}
          </Button>
        )}
      </Findings>
      <Findings
        icon={GitMerge}
        title={t('undo.merged')}
        items={result.merged.map((path) => ({ path, reason: '' }))}
      />
      <Findings
        icon={CircleHelp}
        title={t('undo.inferred')}
        items={result.inferred.map((path) => ({ path, reason: '' }))}
      />
    </>
  );
}
