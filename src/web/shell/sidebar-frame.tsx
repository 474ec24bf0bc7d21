import { useEffect, useRef } from 'react';
import { t } from '../i18n/language.ts';
import { useKeys } from '../ui/shortcut.ts';
import { toggleSidebar, type useSidebarLayout } from './sidebar-layout.ts';
import { Sidebar } from './sidebar.tsx';

/** As a drawer, the sidebar takes the focus, closes on Escape, and gives the focus back. */
export function SidebarFrame({ place }: { place: ReturnType<typeof useSidebarLayout> }) {
  const frame = useRef<HTMLDivElement>(null);
  const drawer = place === 'over';
  useEffect(() => {
    if (!drawer) return;
    const opener = document.activeElement as HTMLElement | null;
    frame.current!.querySelector('button')!.focus();
    return () => opener?.focus();
  }, [drawer]);
  useKeys((event) => {
    if (!drawer || event.key !== 'Escape') return;
    event.preventDefault();
    toggleSidebar();
  });
  return (
    <>
      <div
        ref={frame}
        hidden={place === 'hidden'}
        className={drawer ? 'z-40 col-span-full row-start-1 w-fit shadow-float' : ''}
      >
        <Sidebar />
      </div>
      {drawer && (
        <button
          type="button"
          aria-label={t('common.close')}
          className="fixed inset-0 z-30 bg-scrim"
          onClick={toggleSidebar}
        />
      )}
    </>
  );
}
