import {
  Circle,
  CircleCheck,
  CircleDot,
  FileDiff,
  Info,
  ListChecks,
  ShieldCheck,
  ShieldX,
} from 'lucide-react';
import { memo, useMemo } from 'react';
import { exactLine } from '../../client/show-controls.ts';
import type { Permission, Plan, Receipt } from '../../client/index.ts';
import { Patch } from '../code/code.tsx';
import { countLines, splitPatch, withoutEndMarks } from '../code/hunks.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { VerdictSection } from '../receipt/verdict.tsx';
import { Fold } from '../ui/fold.tsx';
import { FilePath, LineCounts } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';
import { Problem } from '../ui/problem.tsx';
import { LazyMarkdown } from './lazy-markdown.tsx';
import { SettledQuestion } from './question-prompt.tsx';
import type { Step } from './timeline.ts';
import { ToolCallLine, WORK_LINE } from './tool-call.tsx';

const SHORT_NOTICE = 240;
const SHORT_PATCH_LINES = 16;
const LONG_PATCH_LINES = 1000;

function Edit({ id, path, patch }: { id: string; path: string; patch: string }) {
  const { added, removed, total } = useMemo(() => countLines(splitPatch(patch)), [patch]);
  return (
    <div className="card my-1.5">
      <Fold
        id={id}
        className="h-8 px-3"
        initiallyOpen={total <= SHORT_PATCH_LINES}
        summary={
          <>
            <FileDiff className="text-soft" />
            <FilePath path={path} />
            <span className="flex-1" />
            <LineCounts added={added} removed={removed} />
          </>
        }
      >
        {total > 0 && (
          <div className="border-t">
            {total > LONG_PATCH_LINES ? <Output text={patch} /> : <Patch patch={withoutEndMarks(patch)} />}
          </div>
        )}
      </Fold>
    </div>
  );
}

const PLAN_MARKS = {
  pending: <Circle className="text-soft" />,
  in_progress: <CircleDot className="text-accent" />,
  completed: <CircleCheck className="text-good" />,
};

function PlanCard({ entries }: Plan) {
  const done = entries.filter(({ status }) => status === 'completed').length;
  return (
    <section aria-label={t('plan.title')} className="card my-1.5 px-3 py-2">
      <p className="caption mb-1 flex items-center gap-2">
        <ListChecks />
        {t('plan.title')}
        <span className="ml-auto font-normal">{t('plan.progress', { done, total: entries.length })}</span>
      </p>
      <ol>
        {entries.map(({ content, status }, index) => (
          <li
            key={index}
            className={`flex gap-2 py-0.5 *:first:mt-0.75 ${status === 'completed' ? 'text-soft' : ''}`}
          >
            {PLAN_MARKS[status]}
            <span className="sr-only">{t(`plan.${status}`)}</span>
            <span className="min-w-0 wrap-anywhere">{content}</span>
          </li>
        ))}
      </ol>
    </section>
  );
}

function NoticeLine({ id, message }: { id: string; message: string }) {
  const long = message.length > SHORT_NOTICE || message.includes('\n');
  return (
    <Fold
      id={id}
      className={WORK_LINE}
      summary={
        <>
          <Info className="mt-1.5 self-start" />
          <span className={`min-w-0 py-0.75 ${long ? 'truncate' : 'wrap-anywhere'}`}>
            {message.slice(0, SHORT_NOTICE)}
          </span>
        </>
      }
    >
      {long && (
        <p className="mb-2 ml-1.5 border-l pl-3.75 wrap-anywhere whitespace-pre-wrap text-soft">{message}</p>
      )}
    </Fold>
  );
}

function AnsweredPermission({ answer, title, reason, by }: Permission) {
  const allowed = answer === 'allowed';
  return (
    <p className="flex gap-2 py-0.75 text-soft *:first:mt-0.75">
      {allowed ? <ShieldCheck /> : <ShieldX className="text-bad" />}
      <span className="min-w-0 wrap-anywhere">
        {t(allowed ? 'permission.allowed' : 'permission.denied', { title: exactLine(title) })}
        {by !== 'user' && reason && ` · ${say(reason)}`}
      </span>
    </p>
  );
}

interface Props {
  id: string;
  step: Step;
  /** null while the turn runs. */
  receipt: Receipt | null;
  last: boolean;
}

export const StepView = memo(({ id, step: { event, data }, receipt, last }: Props) => {
  const live = !receipt;
  switch (event) {
    case 'token':
      return (
        <div className="py-1.5">
          <LazyMarkdown text={data.text} streaming={live && last} />
        </div>
      );
    case 'tool':
      return (
        <ToolCallLine
          id={id}
          call={data}
          live={live}
          changed={receipt?.calls.find((call) => call.id === data.id)?.paths ?? []}
        />
      );
    case 'edit':
      return <Edit id={id} {...data} />;
    case 'plan':
      return <PlanCard {...data} />;
    case 'permission':
      return <AnsweredPermission {...data} />;
    case 'question':
      return <SettledQuestion {...data} />;
    case 'notice':
      return <NoticeLine id={id} message={say(data.message)} />;
    case 'error':
      return (
        <div className="py-1.5">
          <Problem error={data} />
        </div>
      );
    case 'verified':
      return (
        <div className="card my-1.5">
          <VerdictSection id={id} verdict={data} brief />
        </div>
      );
  }
});
