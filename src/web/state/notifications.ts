import type { RaceSummary, Session } from '../../client/index.ts';
import { formatVerdict } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { showToast } from '../ui/toast.tsx';
import { goTo, isAt, usePanels } from './route.ts';
import { useServer } from './server.ts';

/** Browsers ask the user only during a gesture, such as sending a message. */
export function askToNotify() {
  if (globalThis.Notification?.permission === 'default') void Notification.requestPermission();
}

interface Work extends Pick<Session, 'id' | 'title' | 'status' | 'verdict' | 'verdict_stale'> {
  page: 'session' | 'race';
  /** The workspace among whose tasks it is listed. */
  listedIn?: string;
}

const raceWork = ({ race_id, message, status, waiting }: RaceSummary): Work => ({
  page: 'race',
  id: race_id,
  title: message.slice(0, 200),
  status: waiting ? 'waiting' : status === 'running' ? 'running' : 'idle',
  verdict: null,
  verdict_stale: false,
});

function headline({ page, status, verdict, verdict_stale }: Work) {
  if (status === 'waiting' || status === 'error') return t(`status.${status}`);
  if (verdict === 'passed' || verdict === 'failed') return formatVerdict({ verdict, verdict_stale });
  return t(page === 'race' ? 'race.ended' : 'status.ended');
}

/** Gives the function that takes it back. */
function notify(work: Work) {
  const { page, id, title: detail } = work;
  const title = headline(work);
  const open = () => goTo(page, id);
  // In a narrow window the review covers the conversation.
  const inSight =
    (isAt(page, id) && !usePanels.getState().review) || (!!work.listedIn && isAt('tasks', work.listedIn));
  const hide = inSight ? undefined : showToast({ title, detail, open, stays: work.status === 'waiting' });
  if (document.hasFocus() || globalThis.Notification?.permission !== 'granted') return hide;
  const notification = new Notification(title, { body: detail, tag: id, icon: '/icon.svg' });
  notification.addEventListener('click', () => {
    focus();
    open();
  });
  return () => {
    hide?.();
    notification.close();
  };
}

export function notifyOfTurns() {
  const seen = new Map<string, { status: Work['status']; withdraw?(): void }>();
  useServer.subscribe(({ sessions, races }) => {
    const all = [
      ...sessions.map((session): Work => ({
        ...session,
        page: 'session',
        listedIn: session.task ? session.workspace : undefined,
      })),
      ...races.map(raceWork),
    ];
    for (const work of all) {
      const { id, status } = work;
      const before = seen.get(id);
      if (before?.status === status) continue;
      before?.withdraw?.();
      const ended = status !== 'running' && (before?.status === 'running' || before?.status === 'waiting');
      seen.set(id, { status, withdraw: status === 'waiting' || ended ? notify(work) : undefined });
    }
  });
}
