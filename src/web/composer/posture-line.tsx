import { Shield, ShieldAlert, ShieldCheck } from 'lucide-react';
import type { ErrorInfo, TurnPosture } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { sayPosture } from '../i18n/posture.ts';
import { sayError } from '../i18n/server/say.ts';
import type { Plan } from '../state/next-turn.ts';
import { InlineCode } from '../ui/inline-code.tsx';
import { useExecutorName } from './executor-names.ts';

interface Props {
  value?: TurnPosture;
  /** Whom or when it holds for, where that is not plain. */
  lead?: string;
  error?: ErrorInfo;
  fresh: boolean;
}

/** The line of an earlier choice only holds the place, unseen, until the new one comes. */
function PostureLine({ value, lead, error, fresh }: Props) {
  const Icon = error ? ShieldAlert : value?.sandbox.active ? ShieldCheck : Shield;
  return (
    <p
      role="note"
      aria-label={t('composer.posture')}
      className={`flex min-h-4.5 gap-1.5 px-1 text-xs @max-lg:text-[11px]/4 ${error ? 'text-warn' : 'text-soft'} ${fresh && (value || error) ? '' : 'invisible'}`}
    >
      <Icon className="mt-0.5" />
      <span className="min-w-0 wrap-anywhere">
        {error ? (
          <InlineCode text={sayError(error)} />
        ) : (
          value && `${lead ? `${lead}: ` : ''}${sayPosture(value)}`
        )}
      </span>
    </p>
  );
}

/** For a copy that has no folder yet. `workspace` is what to call it. */
function inCopy(posture: TurnPosture, workspace: string): TurnPosture {
  return { ...posture, workspace, line: posture.line.replace(posture.workspace, workspace) };
}

interface PosturesProps {
  plan: Plan & { fresh: boolean };
  /** A turn is running, which keeps the posture that it started with. */
  later: boolean;
  shownElsewhere: ErrorInfo | null;
  /** The turn will work in a task that has no folder yet. */
  inTask: boolean;
}

/** The attempts of a race differ in what they keep, so each different posture has its line. */
export function Postures({
  plan: { racing, participants, fresh },
  later,
  shownElsewhere,
  inTask,
}: PosturesProps) {
  const nameOf = useExecutorName();
  if (participants.length === 0) return <PostureLine fresh={false} />;
  const copy = racing ? t('race.itsCopy') : inTask && t('tasks.itsCopy');
  const groups = Map.groupBy(participants, ({ posture, error }) => error?.message ?? posture?.line);
  return [...groups.values()].map((group, index) => {
    const { posture: given, error } = group[0]!;
    const posture = given && copy ? inCopy(given, copy) : given;
    const names = [...new Set(group.map(({ entrant }) => nameOf(entrant.provider)))].join(', ');
    // A stopped server has its own banner.
    const repeats = error?.code === 'unreachable' || error?.message === shownElsewhere?.message;
    const lead = racing ? names : later ? t('composer.nextTurn') : undefined;
    const line = (
      <PostureLine value={posture} lead={lead} fresh={fresh} error={repeats ? undefined : error} />
    );
    // A missing login does not keep the message from being sent, so the posture stays in sight.
    const warning = error && !repeats && posture && !posture.problem;
    return (
      <div key={index} className="grid gap-1">
        {warning && <PostureLine value={posture} lead={lead} fresh={fresh} />}
        {line}
      </div>
    );
  });
}
