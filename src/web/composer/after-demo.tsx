import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { goTo } from '../state/route.ts';
import { useWorkspaceName } from '../state/workspace.ts';
import { Button } from '../ui/button.tsx';

/** The way from the demo's sample project to the user's own. */
export function AfterDemo({ agentReady }: { agentReady: boolean }) {
  const own = useLoaded('own workspace', () => api.info()).value?.workspace;
  const nameOf = useWorkspaceName();
  if (!own) return null;
  return (
    <div className="flex flex-wrap items-center gap-2 rounded-lg border bg-side p-1 pl-3">
      <p className="min-w-48 flex-1">{t('welcome.afterDemo')}</p>
      <Button look="solid" onClick={() => goTo(agentReady ? 'new' : 'doctor', own)}>
        {agentReady ? t('welcome.goOn', { name: nameOf(own) }) : t('welcome.setUp')}
      </Button>
    </div>
  );
}
