import { create } from 'zustand';

const PAGES = ['new', 'session', 'race', 'tasks', 'memory', 'doctor'] as const;

export interface Route {
  page: (typeof PAGES)[number];
  /** A conversation, a race or a workspace, as the page needs. */
  id: string;
}

export const linkTo = (page: Route['page'], id = '') => `#${new URLSearchParams({ [page]: id })}`;

function readRoute(): Route {
  const [name, id] = [...new URLSearchParams(location.hash.slice(1))][0] ?? [];
  const page = PAGES.find((known) => known === name);
  return page ? { page, id: id! } : { page: 'new', id: '' };
}

export const useRoute = create<Route>(readRoute);

export interface Reviewed {
  turnId: string;
  path?: string;
  /** All that stands of that turn's conversation. */
  whole?: boolean;
}

/** What lies over or beside the page. It closes when the page changes. */
export const usePanels = create<{ review: Reviewed | null; drawer: boolean }>(() => ({
  review: null,
  drawer: false,
}));

export const showReview = (review: Reviewed | null) => usePanels.setState({ review });

const closePanels = () => usePanels.setState({ review: null, drawer: false });

function followAddress() {
  const route = readRoute();
  if (isAt(route.page, route.id)) return;
  closePanels();
  useRoute.setState(route);
}
addEventListener('hashchange', followAddress);

export function goTo(page: Route['page'], id?: string) {
  location.hash = linkTo(page, id);
  closePanels();
  followAddress();
}

export const isAt = (page: Route['page'], id: string) =>
  useRoute.getState().page === page && useRoute.getState().id === id;
