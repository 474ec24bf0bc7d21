import { PanelLeft } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { t } from '../i18n/language.ts';
import { useServer } from '../state/server.ts';
import { useWorkspaceName } from '../state/workspace.ts';
import { Button } from '../ui/button.tsx';
import { toggleSidebar } from './sidebar-layout.ts';

export function Header({
  title,
  workspace,
  children,
}: {
  title: string;
  workspace?: string;
  children?: ReactNode;
}) {
  const waiting = useServer(
    ({ sessions, races }) =>
      sessions.some(({ status }) => status === 'waiting') || races.some((race) => race.waiting),
  );
  const nameOf = useWorkspaceName();
  useEffect(() => {
    document.title = [waiting && `● ${t('status.waiting')}`, title, 'Chimera'].filter(Boolean).join(' · ');
  }, [title, waiting]);
  return (
    <header className="flex h-11 shrink-0 items-center gap-2 border-b px-2">
      <Button look="quiet" icon={PanelLeft} label={t('sidebar.toggle')} onClick={toggleSidebar} />
      {workspace && (
        <span title={workspace} className="flex max-w-[35%] shrink-0 gap-2 text-soft">
          <span className="truncate">{nameOf(workspace)}</span>
          <span aria-hidden>/</span>
        </span>
      )}
      <h1 className="mr-auto truncate font-medium">{title}</h1>
      {children}
    </header>
  );
}
