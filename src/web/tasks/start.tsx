// The parts of the message box that start a conversation in a task.
import { GitBranch } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { editDraft, useDraft } from '../state/drafts.ts';
import { sendAsTask, useOutbox } from '../state/outbox.ts';
import { goTo } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { nameFrom } from '../state/tasks.ts';
import { Button } from '../ui/button.tsx';

export function newTask(workspace: string) {
  editDraft(workspace, { task: '', entrants: null });
  goTo('new', workspace);
}

export function TaskName({ workspace }: { workspace: string }) {
  const { task, text } = useDraft(workspace);
  if (task === undefined) return null;
  return (
    <div className="flex flex-wrap items-center gap-x-3 gap-y-1 rounded-lg border bg-side p-1 pr-3">
      <input
        aria-label={t('tasks.name')}
        placeholder={text.trim() ? nameFrom(text) : t('tasks.name')}
        spellCheck={false}
        maxLength={64}
        className="field w-56! font-mono text-xs"
        value={task}
        onChange={({ target }) => editDraft(workspace, { task: target.value })}
      />
      <p className="min-w-48 flex-1 text-xs text-soft">{t('tasks.hint')}</p>
    </div>
  );
}

/** Offered before a message is sent, while it waits for the workspace, and after it has waited in vain. */
export function TaskOffer({ workspace }: { workspace: string }) {
  const { task, entrants } = useDraft(workspace);
  const { starting, error } = useOutbox(workspace);
  const holder = useServer(({ sessions }) =>
    sessions.find(
      (each) => each.workspace === workspace && !each.task && ['running', 'waiting'].includes(each.status),
    ),
  );
  const waits = useServer(({ progress }) => progress[workspace]?.code === 'waiting_for_workspace');
  // Once a message is on its way, the turn that holds the workspace may be its own.
  const isBusy = starting ? waits && !starting.taken : !!holder || error?.code === 'workspace_busy';
  if (!isBusy || task !== undefined || entrants) return null;
  return (
    <div className="flex flex-wrap items-center gap-2 rounded-lg border bg-side p-1 pl-3">
      <GitBranch className="text-accent" />
      <p className="min-w-48 flex-1 py-1">{t('tasks.offer')}</p>
      <Button onClick={() => (starting ? sendAsTask(workspace) : editDraft(workspace, { task: '' }))}>
        {t('tasks.useTask')}
      </Button>
    </div>
  );
}
