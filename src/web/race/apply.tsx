import type { ApplyRequest } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { ConflictActions } from '../receipt/conflict-dialog.tsx';
import { api } from '../state/api.ts';
import { goTo } from '../state/route.ts';
import { Dialog, openDialog } from '../ui/dialog.tsx';
import { reportFailure } from '../ui/toast.tsx';

let applying = false;

/** Applying is a turn of its own, so the screen moves to its conversation, where it can be undone. */
export async function applyAttempt(raceId: string, request: ApplyRequest) {
  if (applying) return;
  const { turn_id, session_id } = (await start(raceId, request)) ?? {};
  if (!turn_id) return;
  goTo('session', session_id);
  for await (const { event, data } of api.events(turn_id)) {
    if (event === 'changes' && data.changes.length > 0) return;
    if (event !== 'error' || data.code !== 'apply_conflict') continue;
    const again = (on_conflict: 'keep' | 'overwrite') =>
      void applyAttempt(raceId, { ...request, on_conflict });
    return openDialog(
      <Dialog label={t('race.conflict')} actions={<ConflictActions onChoose={again} />}>
        <p className="wrap-anywhere">{say(data.message)}</p>
        <p className="text-soft">{t('conflict.text')}</p>
      </Dialog>,
    );
  }
}

async function start(raceId: string, request: ApplyRequest) {
  applying = true;
  const started = await api.races.apply(raceId, request).catch(reportFailure);
  applying = false;
  return started;
}
