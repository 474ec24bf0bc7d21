import type { UndoRequest, UndoResult } from '../../client/index.ts';
import { Sides } from '../code/code.tsx';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { Button } from '../ui/button.tsx';
import { closeDialog, Dialog } from '../ui/dialog.tsx';
import { Fold } from '../ui/fold.tsx';
import { FilePath } from '../ui/badges.tsx';

const OPEN_AT_FIRST = 3;

export type ConflictChoice = Pick<UndoRequest, 'on_conflict' | 'seen'>;

interface Props {
  action: 'undo' | 'redo' | 'apply';
  result: UndoResult;
  /** The user chose to overwrite, but the files had changed once more. */
  again: boolean;
  onChoose(choice: ConflictChoice): void;
  /** For a task that has an agent. */
  onResolve?(): void;
}

export function ConflictDialog({ action, result: { conflicts, seen }, again, onChoose, onResolve }: Props) {
  const choose = (choice: ConflictChoice) => () => {
    closeDialog();
    onChoose(choice);
  };
  const side = (name: string, text: string | null | undefined) => (
    <p className="px-3 py-1">
      {name}
      {text === null && ` · ${t('review.absent')}`}
    </p>
  );
  return (
    <Dialog
      wide
      label={t('conflict.title', { count: conflicts.length })}
      actions={
        <>
          <Button data-autofocus look="quiet" onClick={closeDialog}>
            {t('common.cancel')}
          </Button>
          <Button look="danger" onClick={choose({ on_conflict: 'overwrite', seen })}>
            {t('conflict.overwrite')}
          </Button>
          <Button look={onResolve ? 'outline' : 'solid'} onClick={choose({ on_conflict: 'keep' })}>
            {t('conflict.keep')}
          </Button>
          {onResolve && (
            <Button
              look="solid"
              onClick={() => {
                closeDialog();
                onResolve();
              }}
            >
              {t('conflict.resolve')}
            </Button>
          )}
        </>
      }
    >
      {again && (
        <p role="alert" className="font-medium text-warn">
          {t('conflict.again')}
        </p>
      )}
      <p className="text-soft">{t('conflict.text')}</p>
      {conflicts.map(({ path, reason, current, target }, index) => (
        <div key={path} className="card">
          <Fold
            id={`conflict ${path}`}
            initiallyOpen={index < OPEN_AT_FIRST}
            className="px-3 py-2"
            summary={
              <span className="flex min-w-0 flex-1 flex-wrap items-center gap-x-3">
                <FilePath path={path} />
                <span className="text-soft">{say(reason)}</span>
              </span>
            }
          >
            {(typeof current === 'string' || typeof target === 'string') && (
              <>
                <div className="caption grid grid-cols-2 divide-x border-y bg-wash">
                  {side(t('conflict.current'), current)}
                  {side(t(`conflict.${action}`), target)}
                </div>
                <Sides path={path} left={current ?? ''} right={target ?? ''} />
              </>
            )}
          </Fold>
        </div>
      ))}
    </Dialog>
  );
}
