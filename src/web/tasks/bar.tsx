import { GitBranch } from 'lucide-react';
import type { Task } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { linkTo } from '../state/route.ts';
import { useTasks } from '../state/tasks.ts';
import { Spinner } from '../ui/badges.tsx';
import { Button } from '../ui/button.tsx';
import { ActionMenu } from '../ui/menu.tsx';
import { useTaskActions } from './actions.tsx';
import { Overlaps, Previews, TaskSize } from './facts.tsx';

function TaskControls({ task }: { task: Task }) {
  const { busy, review, apply, others } = useTaskActions(task);
  return (
    <>
      <TaskSize task={task} />
      <Overlaps task={task} />
      <span className="ml-auto flex flex-wrap items-center gap-1">
        {busy && <Spinner />}
        <Previews task={task} />
        {apply && (
          <Button look="solid" icon={apply.icon} aria-disabled={busy} onClick={apply.run}>
            {apply.name}
          </Button>
        )}
        <ActionMenu label={t('sidebar.actions', { title: task.name })} actions={[review, ...others]} />
      </span>
    </>
  );
}

/** Above a conversation that works in a task. */
export function TaskBar({ workspace, name }: { workspace: string; name: string }) {
  const { tasks } = useTasks(workspace);
  const task = tasks?.find((each) => each.name === name);
  return (
    <section
      aria-label={t('tasks.task')}
      className="flex min-h-10 shrink-0 flex-wrap items-center gap-x-3 border-b bg-side py-1 pr-2 pl-4"
    >
      <a
        href={linkTo('tasks', workspace)}
        title={t('tasks.title')}
        className="flex min-w-0 items-center gap-1.5 font-medium hover:underline"
      >
        <GitBranch className="text-accent" />
        <span className="truncate">{name}</span>
      </a>
      {task && <TaskControls task={task} />}
    </section>
  );
}
