import type { Doctor } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { useServer } from '../state/server.ts';

export const runnableAgents = (doctor: Doctor | null) =>
  doctor?.external_agents.filter((agent) => agent.available) ?? [];
export const nativeIsReady = (doctor: Doctor | null) =>
  !!doctor?.model_providers.some((provider) => provider.ready);

export function useRunnerName() {
  const agents = useServer((server) => server.doctor?.external_agents);
  return (key: string) =>
    key === 'native' || key === 'custom' || key === 'command'
      ? t(`runner.${key}`)
      : (agents?.find((agent) => agent.key === key)?.label ?? key);
}
