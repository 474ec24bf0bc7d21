import { ShieldQuestion } from 'lucide-react';
import { formatDuration } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { useTimelines } from '../state/conversation.ts';
import { useNow } from '../ui/clock.ts';
import { Spinner } from '../ui/badges.tsx';
import { EMPTY_TIMELINE, pendingPermissions, pendingQuestions } from './timeline.ts';

export function Working({ turnId, since }: { turnId: string; since: string }) {
  const timeline = useTimelines((timelines) => timelines[turnId]) ?? EMPTY_TIMELINE;
  const seconds = Math.floor((useNow(1000) - Date.parse(since)) / 1000);
  const waiting = pendingPermissions(timeline).length + pendingQuestions(timeline).length > 0;
  return (
    <p className="flex items-center gap-2 py-2 text-soft">
      {waiting ? <ShieldQuestion className="text-warn" /> : <Spinner />}
      <output className="truncate">
        {waiting ? t('status.waiting') : timeline.progress ? say(timeline.progress) : t('status.running')}
      </output>
      {seconds > 0 && <span className="text-xs tabular-nums">{formatDuration(seconds * 1000)}</span>}
    </p>
  );
}
