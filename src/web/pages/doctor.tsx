import { CircleCheck, CircleDashed, RefreshCw, SquarePen, TriangleAlert } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { AgentStatus, Provider } from '../../client/index.ts';
import { formatNumber } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { say, sayError } from '../i18n/server/say.ts';
import { Header } from '../shell/header.tsx';
import { askAgent, type Offer } from '../state/agents.ts';
import { api } from '../state/api.ts';
import { editDraft } from '../state/drafts.ts';
import { goTo } from '../state/route.ts';
import { loadDoctor, useServer } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { CopyLine } from '../ui/copy.tsx';
import { InlineCode } from '../ui/inline-code.tsx';
import { Spinner } from '../ui/badges.tsx';
import { reportFailure, showToast } from '../ui/toast.tsx';

function formatBytes(bytes: number) {
  const [unit, size] =
    bytes >= 1e9 ? ['gigabyte', 1e9] : bytes >= 1e6 ? ['megabyte', 1e6] : ['kilobyte', 1e3];
  return formatNumber(bytes / size, { style: 'unit', unit, maximumFractionDigits: 1 });
}

const Group = ({ title, children }: { title: string; children: ReactNode }) => (
  <section>
    <h2 className="caption mb-2">{title}</h2>
    <div className="card divide-y">{children}</div>
  </section>
);

interface CheckProps {
  name: string;
  ok: boolean;
  /** Its absence weakens a guarantee. */
  needed?: boolean;
  note?: string | null;
  fix?: string | null;
  /** In place of "Ready" or "Not ready". */
  state?: string;
  children?: ReactNode;
}

function Check({ name, ok, needed, note, fix, state, children }: CheckProps) {
  return (
    <div className="flex gap-2.5 px-3 py-2.5 *:first:mt-0.75">
      {ok ? (
        <CircleCheck className="text-good" />
      ) : needed ? (
        <TriangleAlert className="text-warn" />
      ) : (
        <CircleDashed className="text-soft" />
      )}
      <div className="grid min-w-0 flex-1 grid-cols-1 gap-1">
        <p className="flex justify-between gap-3">
          <span className="font-medium wrap-anywhere">{name}</span>
          <span className="shrink-0 text-soft">{state ?? t(ok ? 'doctor.ready' : 'doctor.notReady')}</span>
        </p>
        {note && <p className="text-xs wrap-anywhere text-soft">{note}</p>}
        {!ok && fix && (
          <p className="wrap-anywhere text-soft">
            <InlineCode text={say(fix)} />
          </p>
        )}
        {children}
      </div>
    </div>
  );
}

/** An installed agent is ready only once it has started and found its login. */
function AgentCheck({ agent, offer, onUse }: { agent: AgentStatus; offer?: Offer; onUse(): void }) {
  const { label, available, notes, install_hint } = agent;
  const facts = { name: label, note: notes && say(notes) };
  if (!available)
    return (
      <Check {...facts} ok={false}>
        {install_hint && <CopyLine text={install_hint} />}
      </Check>
    );
  if (!offer) return <Check {...facts} ok={false} state={t('doctor.checking')} />;
  const { error } = offer;
  if (!error)
    return (
      <Check {...facts} ok>
        <Button icon={SquarePen} className="justify-self-start" onClick={onUse}>
          {t('doctor.use', { name: label })}
        </Button>
      </Check>
    );
  const loggedOut = error.code === 'agent_not_logged_in';
  return (
    <Check {...facts} needed ok={false} state={loggedOut ? t('doctor.loggedOut') : undefined}>
      <p className="wrap-anywhere text-soft">
        <InlineCode text={loggedOut ? say(error.fix) : sayError(error)} />
      </p>
    </Check>
  );
}

/** Starts the installed agents one after another: all at once would push out the agents of open conversations. */
function useOffers(agents: AgentStatus[] | undefined, workspace: string) {
  const [offers, setOffers] = useState<Record<string, Offer>>({});
  useEffect(() => {
    const stop = new AbortController();
    void (async () => {
      for (const { key, available } of agents ?? []) {
        if (!available || stop.signal.aborted) continue;
        const offer = await askAgent(key as Provider, workspace, { again: true });
        setOffers((known) => ({ ...known, [key]: offer }));
      }
    })();
    return () => stop.abort();
  }, [agents, workspace]);
  return offers;
}

export default function DoctorPage({ workspace }: { workspace: string }) {
  const doctor = useServer((server) => server.doctor);
  const [checking, setChecking] = useState(false);
  const offers = useOffers(doctor?.external_agents, workspace);
  useEffect(() => void loadDoctor(), []);
  function startWith(provider: Provider) {
    editDraft(workspace, { runner: { provider }, entrants: null });
    goTo('new', workspace);
  }
  async function check() {
    setChecking(true);
    await loadDoctor();
    setChecking(false);
  }
  async function collect() {
    showToast({ title: t('doctor.freed', { size: formatBytes((await api.gc()).freed_bytes) }) });
    await loadDoctor();
  }
  return (
    <div className="flex h-full flex-col">
      <Header title={t('doctor.title')}>
        <Button onClick={check}>
          {checking ? <Spinner /> : <RefreshCw />}
          {t('doctor.again')}
        </Button>
      </Header>
      <div className="overflow-y-auto">
        {doctor && (
          <div className="column grid grid-cols-1 gap-6 py-6">
            <Group title={t('doctor.agents')}>
              {doctor.external_agents.map((agent) => (
                <AgentCheck
                  key={agent.key}
                  agent={agent}
                  offer={offers[agent.key]}
                  onUse={() => startWith(agent.key as Provider)}
                />
              ))}
            </Group>
            <Group title={t('doctor.protection')}>
              <Check
                needed
                name={t('options.sandbox')}
                ok={doctor.sandbox.fix === null}
                note={doctor.sandbox.available ? doctor.sandbox.backend : t('doctor.noSandbox')}
                fix={doctor.sandbox.fix}
              />
              {doctor.config.problems.length === 0 && (
                <Check ok name={t('doctor.config')} note={doctor.config.path} />
              )}
              {doctor.config.problems.map(({ path, reason }) => (
                <Check
                  needed
                  key={path + reason}
                  name={t('doctor.config')}
                  ok={false}
                  note={`${path}: ${say(reason)}`}
                />
              ))}
            </Group>
            <Group title={t('doctor.providers')}>
              {doctor.model_providers.map(({ key, label, ready, fix }) => (
                <Check key={key} name={say(label)} ok={ready} fix={fix} />
              ))}
            </Group>
            <Group title={t('doctor.store')}>
              <div className="flex items-center justify-between gap-3 px-3 py-2.5">
                <div className="min-w-0">
                  <p className="font-medium">
                    {t('doctor.used', {
                      size: formatBytes(doctor.store.bytes),
                      quota: formatBytes(doctor.store.quota_bytes),
                    })}
                  </p>
                  <p className="text-xs wrap-anywhere text-soft">{doctor.store.path}</p>
                </div>
                <Button onClick={() => collect().catch(reportFailure)}>{t('doctor.collect')}</Button>
              </div>
            </Group>
            <p className="text-xs text-soft">
              Chimera {doctor.version} · Node {doctor.node}
            </p>
          </div>
        )}
      </div>
    </div>
  );
}
