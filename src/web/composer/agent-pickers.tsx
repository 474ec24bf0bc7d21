import { Cpu, Route } from 'lucide-react';
import { t } from '../i18n/language.ts';
import type { Runner } from '../state/drafts.ts';
import type { Participant } from '../state/next-turn.ts';
import { Picker } from '../ui/menu.tsx';

interface Props {
  participant: Participant;
  onPick(change: Pick<Runner, 'model' | 'mode'>): void;
}

/** A picker appears where the agent declares something to pick, or the config has picked. */
export function AgentPickers({ participant: { entrant, features, barredModes }, onPick }: Props) {
  if (entrant.provider === 'native') return null;
  const { models = [], modes = [] } = features ?? {};
  return (
    <>
      {(models.length > 0 || entrant.model) && (
        <Picker
          label={t('facts.model')}
          icon={Cpu}
          choices={models}
          value={entrant.model}
          unset={t('composer.agentsChoice')}
          onChange={(model) => onPick({ model })}
        />
      )}
      {(modes.length > 0 || entrant.mode) && (
        <Picker
          label={t('composer.mode')}
          icon={Route}
          choices={modes.map((mode) =>
            barredModes.includes(mode.id)
              ? { ...mode, disabled: true, description: t('composer.modeBarred') }
              : mode,
          )}
          value={entrant.mode}
          unset={t('composer.agentsChoice')}
          onChange={(mode) => onPick({ mode })}
        />
      )}
    </>
  );
}
