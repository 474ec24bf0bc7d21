import { create } from 'zustand';
import {
  type Activity,
  ApiError,
  type Doctor,
  type Notice,
  type RaceSummary,
  type Session,
  type WorkspaceEntry,
} from '../../client/index.ts';
import { reportFailure } from '../ui/toast.tsx';
import { api } from './api.ts';

interface Server {
  connection: 'up' | 'down' | 'signed_out';
  /** Rises when what was read earlier may be out of date. */
  revision: number;
  doctor: Doctor | null;
  workspaces: WorkspaceEntry[] | null;
  /** Latest first. */
  sessions: Session[];
  races: RaceSummary[];
  /** By workspace: what a turn that has not started yet waits for. */
  progress: Record<string, Notice | undefined>;
}

/** Older ones are found by searching. */
const RECENT_SESSIONS = 1000;
const RACE_POLL_MS = 2000;

export const useServer = create<Server>(() => ({
  connection: 'up',
  revision: 0,
  doctor: null,
  workspaces: null,
  sessions: [],
  races: [],
  progress: {},
}));

export const readAgain = () => useServer.setState(({ revision }) => ({ revision: revision + 1 }));

export const setProgress = (workspace: string, notice?: Notice) =>
  useServer.setState(({ progress }) => ({ progress: { ...progress, [workspace]: notice } }));

/** Reports a failed background read. A stopped server is shown once, by the banner. */
export function noteFailure(error: unknown) {
  if (error instanceof ApiError && error.status === 401) useServer.setState({ connection: 'signed_out' });
  else if (error instanceof ApiError && error.code === 'unreachable')
    useServer.setState({ connection: 'down' });
  else reportFailure(error);
}

export const loadDoctor = () => api.doctor().then((doctor) => useServer.setState({ doctor }), noteFailure);

export const loadRaces = () => api.races.list().then((races) => useServer.setState({ races }), noteFailure);

type SessionNews = Extract<Activity, { event: 'session' | 'session_deleted' }>;

function withNews(sessions: Session[], { event, data }: SessionNews) {
  const others = sessions.filter(({ id }) => id !== data.id);
  return event === 'session'
    ? [data, ...others].sort((a, b) => b.updated_at.localeCompare(a.updated_at))
    : others;
}

/** For each read of the lists that is under way, the news heard since it began, which its answer may lack. */
const overtaking = new Set<SessionNews[]>();

export async function loadLists() {
  const heard: SessionNews[] = [];
  overtaking.add(heard);
  try {
    const [workspaces, sessions, races] = await Promise.all([
      api.workspaces(),
      api.sessions({ limit: RECENT_SESSIONS }),
      api.races.list(),
    ]);
    useServer.setState({ workspaces, sessions: heard.reduce(withNews, sessions), races, connection: 'up' });
  } catch (error) {
    noteFailure(error);
  }
  overtaking.delete(heard);
}

type News = Activity | { event: 'down' };

function hear(news: News) {
  const { sessions, workspaces, connection } = useServer.getState();
  switch (news.event) {
    case 'down':
      return useServer.setState({ connection: 'down' });
    case 'ready':
      if (connection === 'down') {
        readAgain();
        void loadDoctor();
      }
      return void loadLists();
    case 'lists_changed':
      return void loadLists();
    case 'progress':
      return setProgress(news.data.workspace, news.data);
    case 'session':
    case 'session_deleted':
      for (const heard of overtaking) heard.push(news);
      if (news.event === 'session' && !workspaces?.some(({ path }) => path === news.data.workspace))
        void loadLists();
      return useServer.setState({ sessions: withNews(sessions, news) });
  }
}

/** A browser allows six connections to a server, so one window listens and tells the others. */
export function connect() {
  const windows = new BroadcastChannel('chimera.activity');
  windows.addEventListener('message', ({ data }) => hear(data));
  function share(news: News) {
    hear(news);
    windows.postMessage(news);
  }
  async function listen() {
    const onConnection = (connected: boolean) => connected || share({ event: 'down' });
    for await (const news of api.activity({ reconnectMs: Infinity, onConnection })) share(news);
  }
  // Locks exist only on loopback and over HTTPS.
  (navigator.locks ? navigator.locks.request('chimera.activity', listen) : listen()).catch(noteFailure);
  addEventListener('focus', () => {
    readAgain();
    void loadLists();
  });
  // The stream tells when a race comes or goes, but not how it is getting on.
  setInterval(() => {
    if (useServer.getState().races.some(({ status }) => status === 'running')) void loadRaces();
  }, RACE_POLL_MS);
  void loadLists();
  void loadDoctor();
}
