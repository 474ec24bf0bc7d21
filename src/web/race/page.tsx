import { Square, Trash2 } from 'lucide-react';
import type { Lane } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { Missing } from '../pages/missing.tsx';
import { WithReview } from '../review/with-review.tsx';
import { Header } from '../shell/header.tsx';
import { api } from '../state/api.ts';
import { goTo, linkTo, usePanels } from '../state/route.ts';
import { loadRaces } from '../state/server.ts';
import { UserMessage } from '../transcript/user-message.tsx';
import { Button } from '../ui/button.tsx';
import { Confirm, openDialog } from '../ui/dialog.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { useRace } from './follow.ts';
import { LaneCard, useLaneName } from './lane.tsx';

export default function RacePage({ id }: { id: string }) {
  const { race, error } = useRace(id);
  const reviewed = usePanels((panels) => panels.review);
  const nameOf = useLaneName();
  if (!race || (error && error.code !== 'unreachable'))
    return <Missing title={t('race.title')} error={error} />;
  const running = race.status === 'running';
  const applied = race.applied?.error ? null : race.applied;
  const undecided = race.status === 'done' && !race.winner && !applied;
  const rank = ({ turn_id }: Lane) =>
    race.attempts.findIndex((attempt) => attempt.turn_id === turn_id) + 1 || race.lanes.length + 1;
  // Lanes keep their places while the race runs, so that nothing moves under the pointer.
  const lanes = running ? race.lanes : race.lanes.toSorted((a, b) => rank(a) - rank(b));
  const receipt = race.attempts.find(({ turn_id }) => turn_id === reviewed?.turnId);
  const lane = race.lanes.find(({ turn_id }) => turn_id === reviewed?.turnId);
  async function discard() {
    await api.races.delete(id);
    goTo('new', race!.workspace);
    await loadRaces();
  }
  const askToDiscard = () =>
    openDialog(
      <Confirm
        title={t('race.discard')}
        text={t('race.discardText')}
        action={t('common.delete')}
        onConfirm={() => discard().catch(reportFailure)}
      />,
    );
  return (
    <WithReview
      review={receipt && reviewed && lane ? { receipt, reviewed, readOnly: true, title: nameOf(lane) } : null}
    >
      <Header workspace={race.workspace} title={t('race.title')}>
        {running ? (
          <Button onClick={() => api.races.cancel(id).catch(reportFailure)}>
            <Square className="size-2.5! fill-current" />
            {t('composer.stop')}
          </Button>
        ) : (
          <Button look="quiet" icon={Trash2} label={t('race.discard')} onClick={askToDiscard} />
        )}
      </Header>
      <div className="overflow-y-auto px-4 pb-6 sm:px-6">
        <UserMessage id={id} text={race.message} />
        <p className="my-3 px-1 text-soft">
          {t(undecided ? 'race.noWinner' : `race.${race.status}`)}{' '}
          {applied && (
            <a
              href={linkTo('session', applied.session_id)}
              className="text-accent underline underline-offset-2"
            >
              {t('race.applied')}
            </a>
          )}
        </p>
        <div className="grid grid-cols-[repeat(auto-fit,minmax(min(19rem,100%),1fr))] gap-3">
          {lanes.map((each) => (
            <LaneCard key={each.label} race={race} lane={each} />
          ))}
        </div>
      </div>
    </WithReview>
  );
}
