import { Clock, Pencil, X } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { dismissError, unqueue, useOutbox } from '../state/outbox.ts';
import { useServer } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { Spinner } from '../ui/badges.tsx';
import { Problem } from '../ui/problem.tsx';
import { composeMessage } from './message.ts';

/** Messages that have left the draft and are not a turn yet. */
export function Queue({ draftKey, workspace }: { draftKey: string; workspace: string }) {
  const { starting, queue, error } = useOutbox(draftKey);
  const progress = useServer((server) => server.progress[workspace]);
  if (error)
    return (
      <Problem error={error}>
        <Button look="quiet" icon={X} label={t('common.close')} onClick={() => dismissError(draftKey)} />
      </Problem>
    );
  if (!starting && queue.length === 0) return null;
  const line = 'flex min-h-8 items-center gap-2 pr-0.5 pl-3';
  return (
    <ul
      aria-label={t('composer.queue')}
      className="max-h-[min(10rem,14vh)] shrink-0 divide-y overflow-y-auto rounded-lg border bg-side"
    >
      {starting && (
        <li className={line}>
          <Spinner />
          <span className="min-w-16 flex-1 truncate">
            {composeMessage(starting.letter.writing).message.slice(0, 300)}
          </span>
          <output className="py-1 pr-2.5 text-xs text-soft">
            {progress ? say(progress.message) : t('composer.starting')}
          </output>
        </li>
      )}
      {queue.map((letter) => (
        <li key={letter.id} className={line}>
          <Clock className="text-soft" />
          <span className="flex-1 truncate">{composeMessage(letter.writing).message.slice(0, 300)}</span>
          <span className="text-xs text-soft">{t('composer.queued')}</span>
          <Button
            look="quiet"
            icon={Pencil}
            label={t('composer.unqueue')}
            onClick={() => unqueue(draftKey, [letter])}
          />
        </li>
      ))}
    </ul>
  );
}
