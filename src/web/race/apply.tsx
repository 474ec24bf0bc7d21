import type { ApplyRequest } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { ConflictDialog } from '../receipt/conflict-dialog.tsx';
import { api } from '../state/api.ts';
import { goTo } from '../state/route.ts';
import { openDialog } from '../ui/dialog.tsx';
import { reportFailure, showToast } from '../ui/toast.tsx';

let applying = false;

export async function applyAttempt(raceId: string, request: ApplyRequest) {
  if (applying) return;
  applying = true;
  await apply(raceId, request).catch(reportFailure);
  applying = false;
}

/** Applying is a turn of its own, with its own conversation and undo. So none is started that would change nothing. */
async function apply(raceId: string, request: ApplyRequest) {
  const result = await api.races.preview(raceId, request);
  const { conflicts, restored, removed, merged, renamed, folders, failed } = result;
  if (conflicts.length > 0)
    openDialog(
      <ConflictDialog
        action="apply"
        result={result}
        again={!!request.seen}
        onChoose={(choice) => applyAttempt(raceId, { ...request, ...choice })}
      />,
    );
  else if ([restored, removed, merged, renamed, folders, failed].every(({ length }) => length === 0))
    showToast({ title: t('race.nothingToApply') });
  else goTo('session', (await api.races.apply(raceId, request)).session_id);
}
