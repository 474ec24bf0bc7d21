import { CircleCheck, CircleDashed, CircleHelp, CircleX, ListX, LoaderCircle } from 'lucide-react';
import type { Verdict, VerdictState } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { hasCode, say } from '../i18n/server/say.ts';
import { api } from '../state/api.ts';
import { Button } from '../ui/button.tsx';
import { Fold } from '../ui/fold.tsx';
import { InlineCode } from '../ui/inline-code.tsx';
import { Badge } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { Evidence } from './evidence.tsx';
import { Findings } from './findings.tsx';

const VERDICT_LOOKS = {
  passed: { Icon: CircleCheck, colour: 'text-good' },
  failed: { Icon: CircleX, colour: 'text-bad' },
  abstained: { Icon: CircleHelp, colour: 'text-warn' },
  none: { Icon: CircleDashed, colour: 'text-soft' },
  pending: { Icon: LoaderCircle, colour: 'text-accent' },
} satisfies Record<VerdictState, unknown>;

/** A stale pass keeps its tick and loses its colour. */
export const verdictLook = (state: VerdictState, stale: boolean) => ({
  Icon: VERDICT_LOOKS[state].Icon,
  colour: VERDICT_LOOKS[stale && state === 'passed' ? 'none' : state].colour,
});

function comparison({ state, before }: Verdict) {
  if (state === 'failed' && before === 'failed') return t('verdict.failedBefore');
  if (state === 'failed' && before === 'passed') return t('verdict.passedBefore');
  return state === 'passed' && before === 'failed' ? t('verdict.fixed') : null;
}

interface Props {
  id: string;
  verdict: Verdict;
  /** Keeps the output of a failure folded. */
  brief?: boolean;
  /** The checks were run again, on files that had changed since the turn. */
  again?: boolean;
  /** The turn whose outdated tests can be accepted here, and whose checks can be stopped. */
  acceptFor?: string;
}

export function VerdictSection({ id, verdict, brief, again, acceptFor }: Props) {
  const { Icon, colour } = verdictLook(verdict.state, verdict.stale);
  // What was withheld has its own section, with the button that allows it.
  const reason = hasCode(verdict.reason ?? '', '{0} To allow it: {1}')
    ? t('verdict.withheld')
    : say(verdict.reason ?? '');
  const note = [reason, again ? t('verdict.again') : comparison(verdict)].filter(Boolean).join(' ');
  return (
    <div className="divide-y">
      <Fold
        id={`${id} verdict`}
        className="px-3 py-2.5"
        initiallyOpen={verdict.state === 'failed' && !brief}
        summary={
          <>
            <Icon
              className={`mt-0.75 self-start ${colour} ${verdict.state === 'pending' ? 'animate-spin' : ''}`}
            />
            <span className="flex min-w-0 flex-1 flex-wrap items-baseline gap-x-2.5">
              <span className={`font-semibold ${colour}`}>{t(`verdict.${verdict.state}`)}</span>
              {verdict.command && (
                <code title={verdict.source ?? undefined} className="max-w-full truncate text-xs">
                  {verdict.command}
                </code>
              )}
              {verdict.stale && (
                <Badge tone="warn" hint={t('verdict.staleHint')}>
                  {t('verdict.stale')}
                </Badge>
              )}
              {note && (
                <span className="min-w-0 wrap-anywhere text-soft">
                  <InlineCode text={note} />
                </span>
              )}
            </span>
          </>
        }
      >
        {verdict.output && <Output text={verdict.output} className="border-t" />}
      </Fold>
      {acceptFor && verdict.state === 'pending' && (
        <p className="flex flex-wrap items-center justify-between gap-x-3 py-1 pr-1.5 pl-3 text-soft">
          {t('verdict.goOn')}
          <Button look="quiet" onClick={() => api.stopChecks(acceptFor).catch(reportFailure)}>
            {t('verdict.stop')}
          </Button>
        </p>
      )}
      <Findings icon={ListX} title={t('verdict.newlyFailing')} items={verdict.newly_failing ?? []} />
      <Evidence verdict={verdict} turnId={acceptFor} />
    </div>
  );
}
