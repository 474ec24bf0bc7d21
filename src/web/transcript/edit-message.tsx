import { History, Pencil } from 'lucide-react';
import type { SessionDetail, SessionTurn } from '../../client/index.ts';
import { writingOf } from '../composer/load-message.ts';
import { t } from '../i18n/language.ts';
import { useConversation } from '../state/conversation.ts';
import { editDraft, giveBack, readDraft, useDraft, type Writing } from '../state/drafts.ts';
import { Button } from '../ui/button.tsx';
import { FoldArrow, useFold } from '../ui/fold.tsx';
import { WORK_LINE } from './tool-call.tsx';

/** Puts an earlier message in the draft, which then takes its place when it is sent. */
export function EditMessageButton({ turn }: { turn: SessionTurn }) {
  const { turn_id, receipt } = turn;
  const draftKey = receipt?.session_id ?? '';
  const running = useConversation(({ detail }) => detail?.turns.at(-1)?.receipt === null);
  const editing = useDraft(draftKey).edit;
  if (!receipt || receipt.replaced_by || receipt.executor === 'command' || running || editing) return null;
  async function edit() {
    giveBack(draftKey, [{ ...(await writingOf(turn)), edit: { replaces: turn_id } }]);
    document.getElementById('message')?.focus();
  }
  return (
    <Button
      look="quiet"
      icon={Pencil}
      label={t('edit.start')}
      onClick={edit}
      className="float-right -mt-1 -mr-2"
    />
  );
}

/** Says what sending the draft will undo, from the conversation as it is now. */
export function EditNotice({
  session,
  edit,
  collided,
}: {
  session: SessionDetail;
  edit: NonNullable<Writing['edit']>;
  collided: boolean;
}) {
  const { replaces, on_conflict } = edit;
  const from = session.turns.slice(session.turns.findIndex(({ turn_id }) => turn_id === replaces));
  const { message } = from[0]!;
  const later = from.slice(1).filter(({ receipt }) => !receipt?.replaced_by).length;
  function cancel() {
    const { text } = readDraft(session.id);
    const untouched = text === message || text.startsWith(`${message}\n\n`);
    editDraft(session.id, { edit: undefined, text: untouched ? text.slice(message.length + 2) : text });
  }
  return (
    <section
      aria-label={t('edit.start')}
      className="flex items-center gap-2 rounded-lg border border-accent/40 bg-accent/5 py-1 pr-1 pl-3"
    >
      <Pencil className="text-accent" />
      <div className="min-w-0 flex-1">
        <p className="truncate font-medium">{t('edit.editing', { message: message.slice(0, 200) })}</p>
        <p className="text-soft">{later > 0 ? t('edit.undoesLater', { count: later }) : t('edit.undoes')}</p>
        {(collided || on_conflict) && (
          <label className="flex items-center gap-2 py-0.5">
            <input
              type="checkbox"
              className="accent-accent"
              checked={!!on_conflict}
              onChange={({ target }) =>
                editDraft(session.id, {
                  edit: { replaces, on_conflict: target.checked ? 'keep' : undefined },
                })
              }
            />
            {t('edit.keep')}
          </label>
        )}
      </div>
      <Button onClick={cancel}>{t('edit.cancel')}</Button>
    </section>
  );
}

/** Stands for the turns that an edit replaced, and opens them. */
export function ReplacedTurns({ id, count }: { id: string; count: number }) {
  const [open, toggle] = useFold(id);
  return (
    <button
      type="button"
      aria-expanded={open}
      onClick={toggle}
      className={`${WORK_LINE} mt-6 flex items-center gap-2 hover:bg-wash`}
    >
      <History />
      {t('edit.replaced', { count })}
      <FoldArrow open={open} />
    </button>
  );
}
