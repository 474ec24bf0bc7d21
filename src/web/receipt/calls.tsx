import { History, Undo2 } from 'lucide-react';
import { exactLine } from '../../client/show-controls.ts';
import type { Receipt } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { Button } from '../ui/button.tsx';
import { Fold } from '../ui/fold.tsx';
import { runUndo } from './undo.tsx';

/** Which tool call changed which files. With one such call, the list of changes says it all. */
export function Calls({ receipt, canUndo }: { receipt: Receipt; canUndo: boolean }) {
  const calls = receipt.calls.filter(({ paths }) => paths?.length);
  if (calls.length < 2) return null;
  return (
    <Fold
      id={`${receipt.turn_id} calls`}
      className="px-3 py-2 text-soft"
      summary={
        <>
          <History />
          <span className="flex-1">{t('receipt.calls')}</span>
        </>
      }
    >
      <ol className="pr-1.5 pb-2 pl-8.5">
        {calls.map(({ number, title, paths }) => (
          <li key={number} className="flex items-center gap-2 py-0.5">
            <span className="min-w-0 flex-1">
              <span className="block truncate">{`${number}. ${exactLine(title)}`}</span>
              <span className="block truncate font-mono text-xs text-soft">
                {exactLine(paths!.join(', '))}
              </span>
            </span>
            {canUndo && (
              <Button
                look="quiet"
                icon={Undo2}
                onClick={() => runUndo(receipt, 'undo', { from_call: number })}
              >
                {t('receipt.undoFromCall')}
              </Button>
            )}
          </li>
        ))}
      </ol>
    </Fold>
  );
}
