import { GitBranch } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { linkTo } from '../state/route.ts';
import { useTasks } from '../state/tasks.ts';
import { Button } from '../ui/button.tsx';
import { ActionMenu } from '../ui/menu.tsx';
import { taskActions } from './actions.tsx';
import { Overlaps, Previews, TaskSize } from './facts.tsx';

/** Above a conversation that works in a task. */
export function TaskBar({ workspace, name }: { workspace: string; name: string }) {
  const { tasks } = useTasks(workspace);
  const task = tasks?.find((each) => each.name === name);
  const actions = task && taskActions(task);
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
      {task && actions && (
        <>
          <TaskSize task={task} />
          <Overlaps task={task} />
          <span className="ml-auto flex flex-wrap items-center gap-1">
            <Previews task={task} />
            {actions.apply && (
              <Button look="solid" icon={actions.apply.icon} onClick={actions.apply.run}>
                {actions.apply.name}
              </Button>
            )}
            <ActionMenu
              label={t('sidebar.actions', { title: name })}
              actions={[actions.review, ...actions.others]}
            />
          </span>
        </>
      )}
    </section>
  );
}
