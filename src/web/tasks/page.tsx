import { Plus } from 'lucide-react';
import type { Task } from '../../client/index.ts';
import { useExecutorName } from '../composer/executor-names.ts';
import { formatVerdict } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { StatusMark } from '../shell/conversation-list.tsx';
import { Header } from '../shell/header.tsx';
import { linkTo } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { useTasks } from '../state/tasks.ts';
import { Button } from '../ui/button.tsx';
import { Spinner } from '../ui/badges.tsx';
import { ActionMenu } from '../ui/menu.tsx';
import { Problem } from '../ui/problem.tsx';
import { useTaskActions } from './actions.tsx';
import { Overlaps, Previews, TaskSize } from './facts.tsx';
import { newTask } from './start.tsx';

function TaskRow({ task }: { task: Task }) {
  const { name, title, provider, session_id } = task;
  const nameOf = useExecutorName();
  // The list is read now and then, but a request for an answer is heard of at once.
  const asks = useServer(({ sessions }) =>
    sessions.some(({ id, status }) => id === session_id && status === 'waiting'),
  );
  const status = asks
    ? 'waiting'
    : task.status === 'working' || task.status === 'checking'
      ? 'running'
      : task.status === 'dropped'
        ? 'idle'
        : task.status;
  const state =
    status === 'idle'
      ? formatVerdict(task)
      : task.status === 'checking'
        ? t('tasks.checking')
        : t(`status.${status}`);
  const { busy, review, apply, share, others } = useTaskActions(task);
  return (
    <li
      aria-label={name}
      className="grid grid-cols-[minmax(0,1fr)_auto] items-center gap-x-4 py-1.5 pr-1.5 pl-3 @3xl/page:grid-cols-[minmax(0,1fr)_9.5rem_minmax(0,12rem)_19rem]"
    >
      <a href={session_id ? linkTo('session', session_id) : undefined} className="group min-w-0">
        <span className="block truncate font-medium group-hover:underline">{name}</span>
        <span className="block truncate text-xs text-soft">
          {[provider && nameOf(provider), title].filter(Boolean).join(' · ')}
        </span>
      </a>
      <span className={`flex items-center gap-2 ${status === 'waiting' ? 'font-medium text-warn' : ''}`}>
        <span aria-hidden className="contents">
          <StatusMark {...task} status={status} />
        </span>
        {state}
      </span>
      <span className="flex min-w-0 flex-col items-start *:max-w-full">
        <TaskSize task={task} />
        <Overlaps task={task} />
      </span>
      <span className="flex flex-wrap items-center justify-end gap-1">
        {busy && <Spinner />}
        <Previews task={task} />
        {review && (
          <Button look="quiet" onClick={review.run}>
            {review.name}
          </Button>
        )}
        {apply && (
          <Button aria-disabled={busy} onClick={apply.run}>
            {apply.name}
          </Button>
        )}
        <ActionMenu label={t('sidebar.actions', { title: name })} actions={[...share, ...others]} />
      </span>
    </li>
  );
}

export default function TasksPage({ workspace }: { workspace: string }) {
  const { tasks, error } = useTasks(workspace);
  return (
    <div className="flex h-full flex-col">
      <Header workspace={workspace} title={t('tasks.title')}>
        <Button icon={Plus} onClick={() => newTask(workspace)}>
          {t('tasks.new')}
        </Button>
      </Header>
      <div className="flex min-h-0 flex-col gap-3 overflow-y-auto p-4 *:shrink-0">
        <p className="text-soft">{t('tasks.hint')}</p>
        {error && error.code !== 'unreachable' && <Problem error={error} />}
        {!tasks && !error && <Spinner />}
        {tasks?.length === 0 && <p className="py-10 text-center text-soft">{t('tasks.none')}</p>}
        {/* Oldest first, so that a new task moves no button from under the pointer. */}
        <ul aria-label={t('tasks.title')} className="card divide-y empty:hidden">
          {tasks?.map((task) => (
            <TaskRow key={task.name} task={task} />
          ))}
        </ul>
      </div>
    </div>
  );
}
