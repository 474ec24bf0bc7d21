import {
  Brain,
  CircleSlash,
  FileDiff,
  FileText,
  FolderInput,
  Globe,
  Pencil,
  Search,
  SquareTerminal,
  Trash2,
  Wrench,
} from 'lucide-react';
import { exactLine } from '../../client/show-controls.ts';
import type { ToolCall } from '../../client/index.ts';
import { formatNumber } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { Fold } from '../ui/fold.tsx';
import { Badge, Spinner } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';
import { shownName } from '../ui/direction-overrides.ts';

const ICONS = {
  read: FileText,
  edit: Pencil,
  delete: Trash2,
  move: FolderInput,
  search: Search,
  execute: SquareTerminal,
  think: Brain,
  fetch: Globe,
  other: Wrench,
};

/** The look of one line of the agent's work. Its text lines up with the answer's. */
export const WORK_LINE = '-mx-1.5 box-content min-h-6.5 rounded-md px-1.5 text-soft';

function describeArguments(input: unknown) {
  if (!input || typeof input !== 'object') return input ? String(input) : '';
  return Object.entries(input)
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join('\n');
}

const NAMED_FILES = 2;

function ChangedFiles({ paths }: { paths: string[] }) {
  const more = paths.length - NAMED_FILES;
  return (
    <span className="flex max-w-1/2 shrink-0 items-center gap-1 rounded bg-wash px-1.5 text-xs">
      <FileDiff className="size-3!" />
      <span className="sr-only">{t('turn.changedFiles')}</span>
      <span className="truncate font-mono">{paths.slice(0, NAMED_FILES).map(shownName).join(', ')}</span>
      {more > 0 && <span className="shrink-0">+{formatNumber(more)}</span>}
    </span>
  );
}

interface Props {
  id: string;
  call: ToolCall;
  live: boolean;
  /** The files that it changed on the disk. They are known once the turn has ended. */
  changed: string[];
}

export function ToolCallLine({ id, call, live, changed }: Props) {
  const unfinished = call.status === 'pending' || call.status === 'in_progress';
  const failed = call.status === 'failed' || call.ok === false;
  const Icon = unfinished ? (live ? Spinner : CircleSlash) : ICONS[call.kind];
  const input = describeArguments(call.arguments);
  return (
    <Fold
      id={id}
      className={WORK_LINE}
      initiallyOpen={unfinished && live && !!call.observation}
      summary={
        <>
          <Icon />
          <span className={`truncate ${call.kind === 'execute' ? 'font-mono text-xs' : ''}`}>
            {exactLine(call.title || call.name)}
          </span>
          {failed && <Badge tone="bad">{t('turn.toolFailed')}</Badge>}
          {changed.length > 0 && <ChangedFiles paths={changed} />}
        </>
      }
    >
      {(input || call.observation || changed.length > 0) && (
        <div className="card mt-1 mb-2 divide-y">
          {input && <Output text={input} className="max-h-32! bg-card!" />}
          {call.observation && <Output text={call.observation} />}
          {changed.length > 0 && (
            <Output
              text={[`${t('turn.changedFiles')}:`, ...changed.map(shownName)].join('\n')}
              className="max-h-32! bg-card!"
            />
          )}
        </div>
      )}
    </Fold>
  );
}
