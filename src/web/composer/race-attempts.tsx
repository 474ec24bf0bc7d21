import { Minus } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { editDraft, readDraft } from '../state/drafts.ts';
import type { Participant } from '../state/next-turn.ts';
import { Button } from '../ui/button.tsx';
import { AgentPickers } from './agent-pickers.tsx';
import { shortCommand, useExecutorName } from './executor-names.ts';

/** The attempts of a race that is yet to start, each with what it will run with. */
export function RaceAttempts({ draftKey, participants }: { draftKey: string; participants: Participant[] }) {
  const nameOf = useExecutorName();
  const commands = participants.map(({ entrant }) => entrant.provider_command);
  const picks = () => readDraft(draftKey).entrants!;
  return (
    <>
      <p className="px-1 text-xs text-accent">{t(participants.length > 1 ? 'race.hint' : 'race.needsTwo')}</p>
      <ol
        aria-label={t('race.attempts')}
        className="max-h-[22vh] min-h-8.5 divide-y overflow-y-auto rounded-lg border bg-side empty:hidden"
      >
        {participants.map((participant, index) => {
          const { provider, provider_command, model } = participant.entrant;
          const detail = provider === 'native' ? model : provider_command;
          return (
            <li key={index} className="flex min-h-8 items-center gap-2 pr-0.5 pl-3">
              <span className="font-medium whitespace-nowrap">{nameOf(provider)}</span>
              <code title={detail ?? undefined} className="min-w-0 flex-1 truncate text-xs text-soft">
                {provider_command ? shortCommand(provider_command, commands) : detail}
              </code>
              <AgentPickers
                participant={participant}
                onPick={(change) =>
                  editDraft(draftKey, { entrants: picks().with(index, { ...picks()[index]!, ...change }) })
                }
              />
              <Button
                look="quiet"
                icon={Minus}
                label={t('race.remove', { name: nameOf(provider) })}
                onClick={() => editDraft(draftKey, { entrants: picks().toSpliced(index, 1) })}
              />
            </li>
          );
        })}
      </ol>
    </>
  );
}
