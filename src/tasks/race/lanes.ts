import type { Entrant, Lane } from '../../contract/race.ts';

export function lanesFor(raceId: string, agents: Entrant[]): Lane[] {
  const seen = new Map<string, number>();
  return agents.map(({ provider, provider_command, model }, index) => {
    const name = model ? `${provider} (${model})` : provider;
    const count = (seen.get(name) ?? 0) + 1;
    seen.set(name, count);
    return {
      label: count === 1 ? name : `${name} ${count}`,
      ...(provider_command && { provider_command }),
      task: `race-${raceId.slice(0, 8)}-${index + 1}`,
      status: 'waiting',
      turn_id: null,
      error: null,
    };
  });
}
