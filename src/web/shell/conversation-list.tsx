import { CircleAlert, Flag, GitBranch, Plus, ShieldQuestion } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { RaceSummary, Session, WorkspaceEntry } from '../../client/index.ts';
import { formatAge, formatVerdict } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { verdictLook } from '../receipt/verdict.tsx';
import { goTo, linkTo, type Route, useRoute } from '../state/route.ts';
import { Button } from '../ui/button.tsx';
import { useNow } from '../ui/clock.ts';
import { FoldArrow, useFold } from '../ui/fold.tsx';
import { Spinner } from '../ui/badges.tsx';
import { ActionMenu } from '../ui/menu.tsx';
import { sessionActions } from './session-actions.tsx';

const FIRST_ENTRIES = 10;

type MarkProps = Pick<Session, 'status'> & Partial<Pick<Session, 'verdict' | 'verdict_stale'>>;

export function StatusMark({ status, verdict = null, verdict_stale = false }: MarkProps) {
  const { Icon, colour } = verdictLook(verdict ?? 'none', verdict_stale);
  const label = status === 'idle' ? formatVerdict({ verdict, verdict_stale }) : t(`status.${status}`);
  const marks = {
    running: <Spinner />,
    waiting: <ShieldQuestion className="text-warn" />,
    error: <CircleAlert className="text-bad" />,
    idle: <Icon className={colour} />,
  };
  return (
    <span title={label} className="relative">
      {marks[status]}
      <span className="sr-only">{label}: </span>
    </span>
  );
}

interface EntryProps extends Route {
  title: string;
  age: string;
  mark: ReactNode;
  task?: string | null;
  menu?: ReactNode;
}

function Entry({ page, id, title, age, mark, task, menu }: EntryProps) {
  const current = useRoute((route) => route.page === page && route.id === id);
  const hideAge = menu
    ? 'group-hover:invisible group-has-focus-visible:invisible group-has-data-popup-open:invisible pointer-coarse:invisible'
    : '';
  return (
    <li className={`group relative rounded-md ${current ? 'bg-press' : 'hover:bg-wash'}`}>
      <a
        href={linkTo(page, id)}
        aria-current={current ? 'page' : undefined}
        className="flex h-7.5 items-center gap-2 rounded-md px-2"
      >
        {mark}
        <span title={title} className="flex-1 truncate">
          {title}
        </span>
        {task && (
          <span title={`${t('tasks.task')}: ${task}`}>
            <GitBranch className="text-soft" />
          </span>
        )}
        <span className={`min-w-5 text-right text-xs text-soft ${hideAge}`}>{age}</span>
      </a>
      <span className="absolute top-px right-px flex opacity-0 group-hover:opacity-100 group-has-focus-visible:opacity-100 group-has-data-popup-open:opacity-100 pointer-coarse:opacity-100">
        {menu}
      </span>
    </li>
  );
}

interface Props {
  workspace: WorkspaceEntry;
  entries: (Session | RaceSummary)[];
  search: string;
}

const dateOf = (entry: Session | RaceSummary) => ('race_id' in entry ? entry.started_at : entry.updated_at);

export function ConversationList({ workspace: { path, name }, entries, search }: Props) {
  // Matches fold apart from the usual list, so that a folded project hides none.
  const [open, toggle] = useFold(`workspace ${search} ${path}`, true);
  const [limit, setLimit] = useState(FIRST_ENTRIES);
  const now = useNow(30_000);
  const shown = open ? entries.toSorted((a, b) => dateOf(b).localeCompare(dateOf(a))).slice(0, limit) : [];
  return (
    <div className="mb-2">
      <div className="flex items-center">
        <button
          type="button"
          title={path}
          aria-expanded={open}
          onClick={toggle}
          className="caption flex h-7 min-w-0 flex-1 items-center gap-2 rounded-md px-2 hover:text-ink"
        >
          <FoldArrow open={open} />
          <span className="truncate">{name}</span>
        </button>
        <Button
          look="quiet"
          icon={GitBranch}
          label={t('tasks.of', { name })}
          onClick={() => goTo('tasks', path)}
        />
        <Button
          look="quiet"
          icon={Plus}
          label={t('sidebar.newIn', { name })}
          onClick={() => goTo('new', path)}
        />
      </div>
      <ul className="grid grid-cols-1 gap-px">
        {shown.map((entry) => {
          const age = formatAge(dateOf(entry), now);
          return 'race_id' in entry ? (
            <Entry
              key={entry.race_id}
              page="race"
              id={entry.race_id}
              title={entry.message.slice(0, 200)}
              age={age}
              mark={
                entry.status === 'running' ? (
                  <StatusMark status={entry.waiting ? 'waiting' : 'running'} />
                ) : (
                  <Flag className="text-soft" />
                )
              }
            />
          ) : (
            <Entry
              key={entry.id}
              page="session"
              id={entry.id}
              title={entry.title}
              age={age}
              mark={<StatusMark {...entry} />}
              task={entry.task}
              menu={
                <ActionMenu
                  label={t('sidebar.actions', { title: entry.title })}
                  actions={sessionActions(entry)}
                />
              }
            />
          );
        })}
      </ul>
      {open && entries.length > limit && (
        <button
          type="button"
          className="h-7 pl-7.5 text-xs text-soft hover:text-ink"
          onClick={() => setLimit(limit * 4)}
        >
          {t('common.more', { count: entries.length - limit })}
        </button>
      )}
    </div>
  );
}
