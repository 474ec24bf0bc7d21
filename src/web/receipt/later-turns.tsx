import type { MovedTurn } from '../../client/index.ts';
import { useExecutorName } from '../composer/executor-names.ts';
import { t } from '../i18n/language.ts';
import { useServer } from '../state/server.ts';
import { Confirm } from '../ui/dialog.tsx';

/** Asks before an undo takes back what other conversations did later. */
export function LaterTurnsDialog({ turns, onConfirm }: { turns: MovedTurn[]; onConfirm(): void }) {
  const sessions = useServer((server) => server.sessions);
  const nameOf = useExecutorName();
  return (
    <Confirm
      title={t('undo.othersTitle', { count: turns.length })}
      text={t('undo.othersText')}
      action={t('undo.othersAction')}
      onConfirm={onConfirm}
    >
      <ul className="card divide-y">
        {turns.map(({ turn_id, session_id, agent, message }) => (
          <li key={turn_id} className="px-3 py-2 wrap-anywhere">
            {message}
            <span className="block text-xs text-soft">
              {[nameOf(agent), sessions.find(({ id }) => id === session_id)?.title]
                .filter(Boolean)
                .join(' · ')}
            </span>
          </li>
        ))}
      </ul>
    </Confirm>
  );
}
