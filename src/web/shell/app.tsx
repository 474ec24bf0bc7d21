import { Unplug } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { Conversation } from '../pages/conversation.tsx';
import { Missing } from '../pages/missing.tsx';
import { NewConversation } from '../pages/new-conversation.tsx';
import { useRoute } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { CopyLine } from '../ui/copy.tsx';
import { OpenDialog } from '../ui/dialog.tsx';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { lazyPart, PartFailed } from '../ui/lazy-part.tsx';
import { isShortcut, useKeys } from '../ui/shortcut.ts';
import { Toasts } from '../ui/toast.tsx';
import { commands } from './commands.tsx';
import { SidebarFrame } from './sidebar-frame.tsx';
import { useSidebarLayout } from './sidebar-layout.ts';
import { openPalette, PALETTE_KEYS } from './palette.tsx';

const DoctorPage = lazyPart(() => import('../pages/doctor.tsx'));
const MemoryPage = lazyPart(() => import('../pages/memory.tsx'));
const RacePage = lazyPart(() => import('../race/page.tsx'));
const TasksPage = lazyPart(() => import('../tasks/page.tsx'));

function Page() {
  const { page, id } = useRoute();
  const pages = {
    session: <Conversation id={id} />,
    race: <RacePage id={id} />,
    tasks: id && <TasksPage workspace={id} />,
    doctor: id && <DoctorPage workspace={id} />,
    memory: id && <MemoryPage workspace={id} />,
    new: id && <NewConversation workspace={id} />,
  };
  // The code of a page is not fetched while the server is down.
  const waiting = <Missing title={page === 'session' || page === 'new' ? '' : t(`${page}.title`)} />;
  return (
    <ErrorBoundary key={`${page} ${id}`} fallback={waiting} failure={<PartFailed />}>
      {pages[page] || waiting}
    </ErrorBoundary>
  );
}

const SignedOut = () => (
  <main className="grid h-full place-items-center p-6">
    <div className="grid max-w-sm gap-3 text-center">
      <img src="/icon.svg" alt="" className="mx-auto mb-1 size-10" />
      <h1 className="text-xl font-semibold tracking-tight">{t('server.signedOut')}</h1>
      <p className="text-base text-balance text-soft">{t('server.signedOutText')}</p>
      <div className="text-left">
        <CopyLine text="chimera app" />
      </div>
    </div>
  </main>
);

export function App() {
  const connection = useServer((server) => server.connection);
  const sidebar = useSidebarLayout();
  useKeys((event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    const all = [{ keys: PALETTE_KEYS, run: openPalette }, ...commands()];
    const command = all.find(({ keys }) => keys && isShortcut(event, keys));
    if (!command) return;
    event.preventDefault();
    command.run();
  });
  if (connection === 'signed_out') return <SignedOut />;
  return (
    <div className="grid h-full grid-cols-[auto_minmax(0,1fr)] grid-rows-[minmax(0,1fr)_auto]">
      <SidebarFrame place={sidebar} />
      <main
        inert={sidebar === 'over'}
        className={`col-start-2 row-start-1 flex min-h-0 flex-col ${sidebar === 'beside' ? 'row-end-3' : ''}`}
      >
        {connection === 'down' && (
          <p role="alert" className="flex gap-2 border-b border-warn/30 bg-warn/8 px-4 py-2">
            <Unplug className="mt-0.75 text-warn" />
            <span>
              <strong className="font-medium">{t('server.down')}</strong> {t('server.downFix')}
            </span>
          </p>
        )}
        <div className="@container/page min-h-0 flex-1">
          <Page />
        </div>
      </main>
      <OpenDialog />
      <Toasts belowSidebar={sidebar === 'beside'} />
    </div>
  );
}
