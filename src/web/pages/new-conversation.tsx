import { Camera, CircleCheck, Play, Stethoscope, Undo2 } from 'lucide-react';
import { useEffect } from 'react';
import { Composer } from '../composer/composer.tsx';
import { nativeIsReady, runnableAgents } from '../composer/executor-names.ts';
import { t } from '../i18n/language.ts';
import { Header } from '../shell/header.tsx';
import { api } from '../state/api.ts';
import { type Plan, usePlan } from '../state/next-turn.ts';
import { goTo } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { useWorkspaceName } from '../state/workspace.ts';
import { Button } from '../ui/button.tsx';
import { runDemo } from './demo.ts';

const promises = (verify: Plan['verify']) =>
  [
    [Camera, 'snapshot'],
    ...(verify === false ? [] : ([[CircleCheck, verify ? 'verdict' : 'verdictIfFound']] as const)),
    [Undo2, 'undo'],
  ] as const;

export function NewConversation({ workspace }: { workspace: string }) {
  const doctor = useServer((server) => server.doctor);
  const firstRun = useServer(({ sessions, workspaces }) => !!workspaces && sessions.length === 0);
  // A custom command or a local model may be set up although doctor finds nothing.
  const { racing, participants, verify } = usePlan({ workspace });
  const name = useWorkspaceName()(workspace);
  const nobodyRuns =
    !racing &&
    !!participants[0]?.posture?.problem &&
    runnableAgents(doctor).length === 0 &&
    !nativeIsReady(doctor);
  const known = !!doctor && (racing || participants.some(({ posture, error }) => posture ?? error));
  useEffect(() => {
    // Starts its first snapshot. If that fails, the first turn says why.
    api.openWorkspace(workspace).catch(() => {});
  }, [workspace]);
  return (
    <div className="flex h-full flex-col">
      <Header workspace={workspace} title={t('sidebar.new')} />
      <div className="flex min-h-0 flex-1 overflow-y-auto">
        <div
          hidden={!known}
          className="m-auto grid max-w-lg justify-items-center gap-3 px-6 py-8 text-center"
        >
          <img src="/icon.svg" alt="" className="mb-1 size-10" />
          <h2 className="text-xl font-semibold tracking-tight text-balance wrap-anywhere">
            {nobodyRuns ? t('welcome.noAgent') : t('welcome.title', { name })}
          </h2>
          {nobodyRuns ? (
            <p className="text-base text-balance text-soft">{t('welcome.noAgentText')}</p>
          ) : (
            <ul className="flex flex-wrap justify-center gap-x-5 gap-y-1 text-soft">
              {promises(verify).map(([Icon, name]) => (
                <li key={name} className="flex items-center gap-1.5">
                  <Icon />
                  {t(`welcome.${name}`)}
                </li>
              ))}
            </ul>
          )}
          {(nobodyRuns || firstRun) && (
            <div className="mt-2 flex flex-wrap justify-center gap-2">
              <Button look={nobodyRuns ? 'solid' : 'outline'} icon={Play} onClick={runDemo}>
                {t('welcome.demo')}
              </Button>
              {nobodyRuns && (
                <Button icon={Stethoscope} onClick={() => goTo('doctor', workspace)}>
                  {t('welcome.setUp')}
                </Button>
              )}
            </div>
          )}
        </div>
      </div>
      {doctor && <Composer workspace={workspace} />}
    </div>
  );
}
