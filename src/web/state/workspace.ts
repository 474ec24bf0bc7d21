import { create } from 'zustand';
import { useConversation } from './conversation.ts';
import { usePreferences } from './preferences.ts';
import { linkTo, useRoute } from './route.ts';
import { useServer } from './server.ts';

/** That of the page in this window. Other windows have no say in it. Empty until it is known. */
const useWindow = create(() => ({ workspace: '' }));

export const useWorkspace = () => useWindow(({ workspace }) => workspace);
export const currentWorkspace = () => useWindow.getState().workspace;

function workspaceOfRoute() {
  const { page, id } = useRoute.getState();
  const { sessions, races } = useServer.getState();
  const { detail } = useConversation.getState();
  if (page === 'session') return [detail, ...sessions].find((session) => session?.id === id)?.workspace;
  return page === 'race' ? races.find(({ race_id }) => race_id === id)?.workspace : id;
}

function follow() {
  const { page, id } = useRoute.getState();
  const { workspaces } = useServer.getState();
  const lastUsed = workspaces?.find(({ path }) => path === usePreferences.getState().workspace);
  const named = workspaceOfRoute();
  if (named && named !== currentWorkspace()) usePreferences.setState({ workspace: named });
  const workspace = named || currentWorkspace() || (lastUsed ?? workspaces?.[0])?.path;
  if (!workspace) return;
  useWindow.setState({ workspace });
  // An address that names no workspace gets one, so that a reload stays in it.
  if (!id && page !== 'session' && page !== 'race') location.replace(linkTo(page, workspace));
}

export function followWorkspace() {
  for (const store of [useRoute, useServer, useConversation]) store.subscribe(follow);
  follow();
}

const lastFolders = (path: string, count: number) =>
  path.split(/[\\/]/).filter(Boolean).slice(-count).join('/');

/** A workspace's folder name, with as many parent folders as tell it from the others. */
export function useWorkspaceName() {
  const workspaces = useServer((server) => server.workspaces);
  const own = useWorkspace();
  return (path: string) => {
    let others = [own, ...(workspaces ?? []).map((other) => other.path)].filter((other) => other !== path);
    for (let count = 1; ; count++) {
      const name = lastFolders(path, count);
      others = others.filter((other) => lastFolders(other, count) === name);
      if (others.length === 0 || count > path.length) return name || path;
    }
  };
}
