import { useSyncExternalStore } from 'react';
import { usePreferences } from '../state/preferences.ts';
import { usePanels } from '../state/route.ts';

/** Without room to stand beside the page, and the review if that is open, the sidebar is a drawer. */
const hasRoom = () => innerWidth >= (usePanels.getState().review ? 1500 : 800);

function onResize(changed: () => void) {
  addEventListener('resize', changed);
  return () => removeEventListener('resize', changed);
}

export function useSidebarLayout() {
  const { drawer } = usePanels();
  const wanted = usePreferences((preferences) => preferences.sidebar);
  if (useSyncExternalStore(onResize, hasRoom)) return wanted ? 'beside' : 'hidden';
  return drawer ? 'over' : 'hidden';
}

export function toggleSidebar() {
  if (hasRoom()) usePreferences.setState(({ sidebar }) => ({ sidebar: !sidebar }));
  else usePanels.setState(({ drawer }) => ({ drawer: !drawer }));
}
