import { FileDiff, Pencil, Trash2 } from 'lucide-react';
import type { Session, SessionDetail } from '../../client/index.ts';
import { commitActions } from '../commit/actions.tsx';
import { t } from '../i18n/language.ts';
import { canReview } from '../receipt/card.tsx';
import { api } from '../state/api.ts';
import { dropDraft } from '../state/drafts.ts';
import { goTo, isAt, showReview } from '../state/route.ts';
import { loadLists } from '../state/server.ts';
import { Confirm, openDialog } from '../ui/dialog.tsx';
import { TextDialog } from '../ui/text-dialog.tsx';
import { reportFailure } from '../ui/toast.tsx';

/** Offered once a conversation has several turns, and one of them has changed something. */
export function reviewWhole({ turns }: SessionDetail) {
  const latest = turns.length > 1 && turns.findLast(({ receipt }) => receipt && canReview(receipt));
  return (
    latest && {
      name: t('review.whole'),
      icon: FileDiff,
      run: () => showReview({ turnId: latest.turn_id, whole: true }),
    }
  );
}

/** Offered once one of its turns has changed something. */
export const commitConversation = ({ id, workspace, task, turns }: SessionDetail) =>
  turns.some(({ receipt }) => receipt && canReview(receipt))
    ? commitActions(task ? { workspace, task } : { session_id: id })
    : [];

export function sessionActions({ id, title, workspace }: Session) {
  const rename = (text: string) => api.renameSession(id, text).then(loadLists);
  async function remove() {
    await api.deleteSession(id);
    dropDraft(id);
    if (isAt('session', id)) goTo('new', workspace);
    await loadLists();
  }
  return [
    {
      name: t('sidebar.rename'),
      icon: Pencil,
      run: () =>
        openDialog(
          <TextDialog title={t('sidebar.rename')} initial={title} maxLength={1000} onSave={rename} />,
        ),
    },
    {
      name: t('sidebar.delete'),
      icon: Trash2,
      run: () =>
        openDialog(
          <Confirm
            title={t('sidebar.delete')}
            text={t('sidebar.deleteText', { title })}
            action={t('common.delete')}
            onConfirm={() => remove().catch(reportFailure)}
          />,
        ),
    },
  ];
}
