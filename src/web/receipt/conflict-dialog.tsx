import type { Conflict } from '../../client/index.ts';
import { Sides } from '../code/code.tsx';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { Button } from '../ui/button.tsx';
import { closeDialog, Dialog } from '../ui/dialog.tsx';
import { Fold } from '../ui/fold.tsx';
import { FilePath } from '../ui/marks.tsx';

const OPEN_AT_FIRST = 3;

interface Props {
  direction: 'undo' | 'redo';
  conflicts: Conflict[];
  onChoose(choice: 'keep' | 'overwrite'): void;
}

export function ConflictActions({ onChoose }: Pick<Props, 'onChoose'>) {
  const choose = (choice: 'keep' | 'overwrite') => () => {
    closeDialog();
    onChoose(choice);
  };
  return (
    <>
      <Button data-autofocus look="quiet" onClick={closeDialog}>
        {t('common.cancel')}
      </Button>
      <Button look="danger" onClick={choose('overwrite')}>
        {t('conflict.overwrite')}
      </Button>
      <Button look="solid" onClick={choose('keep')}>
        {t('conflict.keep')}
      </Button>
    </>
  );
}

export function ConflictDialog({ direction, conflicts, onChoose }: Props) {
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
      actions={<ConflictActions onChoose={onChoose} />}
    >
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
                  {side(t(`conflict.${direction}`), target)}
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
