import { Check, Clock, CircleStop, FileDiff } from 'lucide-react';
import type { Lane, Race } from '../../client/index.ts';
import { shortCommand, useExecutorName } from '../composer/executor-names.ts';
import { t } from '../i18n/language.ts';
import { canReview } from '../receipt/card.tsx';
import { cost, totalTime } from '../receipt/facts.tsx';
import { ReceiptSections } from '../receipt/sections.tsx';
import { api } from '../state/api.ts';
import { useTimelines } from '../state/conversation.ts';
import { showReview } from '../state/route.ts';
import { PermissionPrompt } from '../transcript/permission-prompt.tsx';
import { LazyMarkdown } from '../transcript/lazy-markdown.tsx';
import { shownSteps } from '../transcript/rows.ts';
import { StepView } from '../transcript/step.tsx';
import { EMPTY_TIMELINE } from '../transcript/timeline.ts';
import { Working } from '../transcript/working.tsx';
import { Button } from '../ui/button.tsx';
import { Badge } from '../ui/badges.tsx';
import { Problem } from '../ui/problem.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { applyAttempt } from './apply.tsx';

const LATEST_STEPS = 5;
const ANSWER_END = 4000;

function Progress({ turnId, since }: { turnId: string; since: string }) {
  const timeline = useTimelines((timelines) => timelines[turnId]) ?? EMPTY_TIMELINE;
  const steps = shownSteps(timeline).slice(-LATEST_STEPS);
  return (
    <div className="px-3 py-2">
      {steps.map(([index, step]) => (
        <StepView
          key={index}
          id={`${turnId} ${index}`}
          step={step}
          receipt={null}
          last={step === steps.at(-1)![1]}
        />
      ))}
      <Working turnId={turnId} since={since} />
      <PermissionPrompt turnId={turnId} keys={false} />
    </div>
  );
}

export function useLaneName() {
  const nameOf = useExecutorName();
  return ({ label }: Lane) => label.replace(/^\S+/, nameOf);
}

export function LaneCard({ race, lane }: { race: Race; lane: Lane }) {
  const { turn_id: turnId } = lane;
  const name = useLaneName()(lane);
  const rank = race.attempts.findIndex((attempt) => attempt.turn_id === turnId);
  const receipt = race.attempts[rank];
  const ended = race.status !== 'running';
  const winner = ended && !!turnId && turnId === race.winner;
  const applied = !!turnId && turnId === race.applied_attempt;
  const command = lane.provider_command;
  const error = lane.error ?? receipt?.error;
  return (
    <section
      aria-label={name}
      className={`card flex flex-col divide-y ${winner ? 'border-accent ring-3 ring-accent/12' : ''}`}
    >
      <div className="flex min-h-10 items-center gap-2 pr-1.5 pl-3">
        {ended && receipt && <span className="w-3.5 text-center text-soft tabular-nums">{rank + 1}</span>}
        <h2 className="truncate font-semibold">{name}</h2>
        {winner && <Badge tone="accent">{t('race.best')}</Badge>}
        {applied && <Badge tone="good">{t('race.isApplied')}</Badge>}
        <span className="flex-1" />
        {receipt && (
          <span className="pr-1.5 text-xs whitespace-nowrap text-soft">{`${totalTime(receipt)} · ${cost(receipt)}`}</span>
        )}
        {lane.status === 'running' && turnId && (
          <Button
            look="quiet"
            icon={CircleStop}
            label={t('race.stopOne')}
            onClick={() => api.cancel(turnId).catch(reportFailure)}
          />
        )}
      </div>
      {command && (
        <code title={command} className="px-3 py-1.5 text-xs text-soft">
          <span className="line-clamp-2 wrap-anywhere">
            {shortCommand(
              command,
              race.lanes.map((other) => other.provider_command),
            )}
          </span>
        </code>
      )}
      {lane.status === 'waiting' && (
        <p className="flex items-center gap-2 p-3 text-soft">
          <Clock />
          {t('race.waiting')}
        </p>
      )}
      {lane.status === 'running' && turnId && <Progress turnId={turnId} since={race.started_at} />}
      {error && (
        <div className="p-2">
          <Problem error={error} />
        </div>
      )}
      {receipt && (
        <>
          <ReceiptSections receipt={receipt} brief inRace />
          {receipt.changes.length === 0 && <p className="caption px-3 py-2">{t('change.none')}</p>}
          <div className="flex-1 px-3 py-2.5 text-soft empty:p-0">
            {receipt.answer.trim() && <LazyMarkdown text={receipt.answer.slice(-ANSWER_END)} />}
          </div>
          <div className="flex justify-end gap-1.5 bg-wash/60 p-1.5">
            <Button
              look="quiet"
              icon={FileDiff}
              disabled={!canReview(receipt)}
              onClick={() => showReview({ turnId: receipt.turn_id })}
            >
              {t('review.title')}
            </Button>
            <Button
              look={winner && !race.applied_attempt ? 'solid' : 'outline'}
              icon={Check}
              disabled={applied || !canReview(receipt)}
              onClick={() => applyAttempt(race.race_id, { turn_id: receipt.turn_id })}
            >
              {t('race.apply')}
            </Button>
          </div>
        </>
      )}
    </section>
  );
}
