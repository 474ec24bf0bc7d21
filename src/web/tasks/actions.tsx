import { ArrowDownToLine, Copy, FileDiff, GitMerge, Square, Trash2 } from 'lucide-react';
import { create } from 'zustand';
import type { StartedTurn, Task, TaskMerge } from '../../client/index.ts';
import { commitActions } from '../commit/actions.tsx';
import { t } from '../i18n/language.ts';
import { canReview } from '../receipt/card.tsx';
import { ConflictDialog } from '../receipt/conflict-dialog.tsx';
import { api } from '../state/api.ts';
import { describeFailure } from '../state/failure.ts';
import { usePreferences } from '../state/preferences.ts';
import { goTo, showReview } from '../state/route.ts';
import { readAgain } from '../state/server.ts';
import { Confirm, openDialog } from '../ui/dialog.tsx';
import { reportFailure, showToast } from '../ui/toast.tsx';

const useBusy = create<Record<string, boolean>>(() => ({}));
const keyOf = ({ workspace, name }: Task) => `${name} ${workspace}`;

/** While this runs, the controls of the task's other actions are disabled. */
async function act(task: Task, action: () => Promise<unknown>) {
  useBusy.setState({ [keyOf(task)]: true });
  await action().catch(reportFailure);
  useBusy.setState({ [keyOf(task)]: false });
  readAgain();
}

/** A merge is a turn, so the checks after it follow this browser's turn options. */
const mergeRequest = ({ workspace }: Task): TaskMerge => ({
  ...usePreferences.getState().options[workspace],
  workspace,
});
const follow = async (turn: Promise<StartedTurn>) => goTo('session', (await turn).session_id);

const resolve = (task: Task) =>
  act(task, () =>
    follow(api.tasks.resolve(task.name, { ...mergeRequest(task), interactive: true, questions: true })),
  );

const apply = (task: Task, choice: TaskMerge = {}) =>
  act(task, async () => {
    const request = { ...mergeRequest(task), ...choice };
    const result = await api.tasks.preview(task.name, request);
    if (result.conflicts.length === 0) return follow(api.tasks.apply(task.name, request));
    openDialog(
      <ConflictDialog
        action="apply"
        result={result}
        again={!!choice.seen}
        onChoose={(next) => apply(task, next)}
        onResolve={task.provider && task.provider !== 'command' ? () => resolve(task) : undefined}
      />,
    );
  });

/** The server knows whether it holds work, so it is asked first without `force`. */
const drop = (task: Task, force = false) =>
  act(task, async () => {
    const { name, workspace } = task;
    try {
      await api.tasks.drop(name, { workspace, force });
    } catch (error) {
      if (describeFailure(error).code !== 'unapplied_work') throw error;
      const text = t('tasks.dropText', { name });
      return openDialog(
        <Confirm
          title={t('tasks.drop')}
          text={text}
          action={t('tasks.drop')}
          onConfirm={() => drop(task, true)}
        />,
      );
    }
    goTo('tasks', workspace);
    const restore = () => act(task, () => api.tasks.restore(name, workspace));
    showToast({
      title: t('tasks.dropped', { name }),
      stays: force,
      open: restore,
      openLabel: t('tasks.restore'),
    });
  });

async function review({ session_id }: Task) {
  const { turns } = await api.session(session_id!);
  const latest = turns.findLast(({ receipt }) => receipt && canReview(receipt));
  goTo('session', session_id!);
  if (latest) showReview({ turnId: latest.turn_id, whole: true });
}

const stopServers = (task: Task) =>
  act(task, async () => {
    const { name, workspace } = task;
    for (const { id } of (await api.sessions({ workspace })).filter((session) => session.task === name))
      await api.releaseAgent(id);
    if ((await api.tasks.get(name, workspace)).servers.length > 0)
      showToast({ title: t('tasks.serversElsewhere') });
  });

async function copyPath({ name, workspace }: Task) {
  const { path } = await api.tasks.path(name, workspace);
  await navigator.clipboard.writeText(path);
  showToast({ title: t('common.copied'), detail: path });
}

/** What can be done with a task just now. Its files are left alone while a turn works on them. */
export function useTaskActions(task: Task) {
  const busy = useBusy((tasks) => !!tasks[keyOf(task)]);
  const { name, workspace, status, session_id, files, unapplied } = task;
  const isIdle = status === 'idle' || status === 'error';
  return {
    busy,
    review: session_id !== null &&
      files > 0 && { name: t('review.title'), icon: FileDiff, run: () => review(task).catch(reportFailure) },
    apply: isIdle && unapplied && { name: t('race.apply'), icon: GitMerge, run: () => apply(task) },
    share: isIdle && session_id ? commitActions({ workspace, task: name }) : [],
    others: [
      isIdle && {
        name: t('tasks.update'),
        icon: ArrowDownToLine,
        disabled: busy,
        run: () => act(task, () => follow(api.tasks.update(name, mergeRequest(task)))),
      },
      isIdle &&
        task.servers.length > 0 && {
          name: t('tasks.stopServers'),
          icon: Square,
          disabled: busy,
          run: () => stopServers(task),
        },
      { name: t('tasks.copyPath'), icon: Copy, run: () => copyPath(task).catch(reportFailure) },
      isIdle && { name: t('tasks.drop'), icon: Trash2, disabled: busy, run: () => drop(task) },
    ],
  };
}
