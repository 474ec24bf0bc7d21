import { ShieldQuestion } from 'lucide-react';
import { requestHeading } from '../../client/show-controls.ts';
import { formatKeys } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { api } from '../state/api.ts';
import { useTimelines } from '../state/conversation.ts';
import { Button } from '../ui/button.tsx';
import { FilePath, Keys } from '../ui/badges.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { useShortcuts } from '../ui/shortcut.ts';
import { reportFailure } from '../ui/toast.tsx';
import { RequestDetail } from './request-detail.tsx';
import { EMPTY_TIMELINE, pendingPermissions } from './timeline.ts';

/** The prompt never takes the focus: a key meant for the draft must not grant anything. */
export function PermissionPrompt({ turnId, keys = true }: { turnId: string; keys?: boolean }) {
  const [request, ...others] = pendingPermissions(
    useTimelines((timelines) => timelines[turnId]) ?? EMPTY_TIMELINE,
  );
  const answer = (allow: boolean) => () => void api.answer(turnId, request!.id, allow).catch(reportFailure);
  useShortcuts(request && keys ? { 'Alt+Y': answer(true), 'Alt+N': answer(false) } : {});
  if (!request) return null;
  const { id, title, paths, edits, reason, armed_by } = request;
  const heading = requestHeading(
    request.kind === 'edit' || request.host ? { ...request, title: say(title) } : request,
  );
  const unnamed = paths.filter((path) => !title.includes(path) && !edits?.some((edit) => edit.path === path));
  return (
    <section
      key={id}
      role="alert"
      aria-label={t('permission.title')}
      className="flex min-h-0 flex-col gap-2 rounded-xl border border-warn/60 bg-warn/5 p-3 ring-3 ring-warn/12"
    >
      <p className="flex items-center gap-2 text-xs font-medium text-warn">
        <ShieldQuestion />
        {t('permission.title')}
        {others.length > 0 && (
          <span className="ml-auto">{t('permission.more', { count: others.length })}</span>
        )}
      </p>
      {heading && (
        <p className="max-h-24 shrink-0 overflow-y-auto text-base font-medium wrap-anywhere">{heading}</p>
      )}
      {unnamed.length > 0 && (
        <Scroller className="max-h-24 min-h-4.5">
          {unnamed.map((path) => (
            <FilePath key={path} path={path} />
          ))}
        </Scroller>
      )}
      <RequestDetail {...request} />
      {reason && <p className="wrap-anywhere text-soft">{say(reason)}</p>}
      {armed_by && !reason?.includes(armed_by) && (
        <p className="wrap-anywhere text-warn">{t('permission.armedBy', { source: armed_by })}</p>
      )}
      <div className="flex justify-end gap-2">
        <Button onClick={answer(false)}>
          {t('permission.deny')}
          {keys && <Keys>{formatKeys('Alt+N')}</Keys>}
        </Button>
        <Button look="solid" onClick={answer(true)}>
          {t(request.host ? 'receipt.remember' : 'permission.allow')}
          {keys && <Keys>{formatKeys('Alt+Y')}</Keys>}
        </Button>
      </div>
    </section>
  );
}
