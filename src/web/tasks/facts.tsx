import { Globe } from 'lucide-react';
import type { Task } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { Badge, LineCounts } from '../ui/badges.tsx';
import { shownName } from '../ui/direction-overrides.ts';

const NAMED_PATHS = 10;
const NAMED_TASKS = 2;

/** What an apply would bring, and what it would leave behind. */
export function TaskSize({ task }: { task: Task }) {
  if (!task.unapplied && !task.applied_turn && !task.other_git)
    return <span className="text-xs text-soft">{t('tasks.noChanges')}</span>;
  return (
    <>
      <Work task={task} />
      {task.other_git && <span className="text-xs text-soft">{t('tasks.otherGit')}</span>}
    </>
  );
}

function Work({ task }: { task: Task }) {
  if (!task.unapplied) return task.applied_turn && <Badge tone="good">{t('tasks.applied')}</Badge>;
  return (
    <span className="flex items-center gap-2 text-xs whitespace-nowrap text-soft">
      {task.files > 0 ? t('tasks.files', { count: task.files }) : t('tasks.otherWork')}
      <LineCounts added={task.added} removed={task.removed} />
    </span>
  );
}

export function Overlaps({ task: { overlaps } }: { task: Task }) {
  if (overlaps.length === 0) return null;
  const names = overlaps
    .slice(0, NAMED_TASKS)
    .map(({ task }) => task)
    .join(', ');
  const more = overlaps.length > NAMED_TASKS ? ` +${overlaps.length - NAMED_TASKS}` : '';
  const hint = overlaps.map(
    ({ task, paths }) => `${task}: ${paths.slice(0, NAMED_PATHS).map(shownName).join(', ')}`,
  );
  return (
    <span title={hint.join('\n')} className="min-w-0 truncate text-xs text-warn">
      {t('tasks.overlaps', { names: names + more })}
    </span>
  );
}

/** Links to a task's servers. Each opens in a window of its own: a page that an agent wrote is never part of this one. */
export const Previews = ({ task }: { task: Task }) =>
  task.servers.map(({ port, url }) => (
    <a
      key={url}
      href={url}
      target="_blank"
      rel="noreferrer"
      title={url}
      className="inline-flex h-7 shrink-0 items-center gap-1.5 rounded-md px-2 font-medium text-accent hover:bg-press"
    >
      <Globe />
      {t('tasks.preview', { port })}
    </a>
  ));
