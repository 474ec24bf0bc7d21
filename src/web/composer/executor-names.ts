import type { Doctor } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { useServer } from '../state/server.ts';

export const runnableAgents = (doctor: Doctor | null) =>
  doctor?.external_agents.filter((agent) => agent.available) ?? [];
export const nativeIsReady = (doctor: Doctor | null) =>
  !!doctor?.model_providers.some((provider) => provider.ready);

export function useExecutorName() {
  const agents = useServer((server) => server.doctor?.external_agents);
  return (key: string) =>
    key === 'native' || key === 'custom' || key === 'command'
      ? t(`runner.${key}`)
      : (agents?.find((agent) => agent.key === key)?.label ?? key);
}

const SHORT_COMMAND = 40;

/** A long command loses the words that it starts with like all the `others`, so that what differs stays in sight. */
export function shortCommand(command: string, others: (string | null | undefined)[]) {
  const rivals = others.filter((other) => other && other !== command).map((other) => other!.split(' '));
  const words = command.split(' ');
  const shared = words.findIndex((word, at) => rivals.some((rival) => rival[at] !== word));
  return command.length > SHORT_COMMAND && shared > 0 ? `… ${words.slice(shared).join(' ')}` : command;
}
