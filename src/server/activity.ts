import type { App } from '../runtime/app.ts';
import type { Notice } from '../contract/event.ts';
import type { Activity } from '../contract/server.ts';

type Listener = (subject: string, activity: Activity) => void;

/** Changes to conversations, and the progress of turns that have not started yet. */
export class ActivityFeed {
  readonly #app: App;
  readonly #listeners = new Set<Listener>();

  constructor(app: App) {
    this.#app = app;
  }

  progress(workspace: string, notice: Notice) {
    for (const listener of this.#listeners)
      listener(workspace, { event: 'progress', data: { ...notice, workspace } });
  }

  /** A slow reader gets only the latest news of each subject. */
  async *follow(signal: AbortSignal): AsyncGenerator<Activity[]> {
    const unread = new Map<string, Activity>([['', { event: 'ready', data: {} }]]);
    let wake = () => {};
    const listener: Listener = (subject, activity) => {
      unread.set(subject, activity);
      wake();
    };
    const stop = this.#app.onActivity((change) => {
      if ('session' in change) listener(change.session.id, { event: 'session', data: change.session });
      else if ('lists' in change) listener('lists', { event: 'lists_changed', data: {} });
      else listener(change.deleted, { event: 'session_deleted', data: { id: change.deleted } });
    });
    this.#listeners.add(listener);
    signal.addEventListener('abort', () => wake());
    try {
      while (!signal.aborted) {
        const news = [...unread.values()];
        unread.clear();
        if (news.length > 0) yield news;
        else await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      stop();
      this.#listeners.delete(listener);
    }
  }
}
