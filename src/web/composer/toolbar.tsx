import { Hand, ImagePlus, SlidersHorizontal } from 'lucide-react';
import { useRef } from 'react';
import { t } from '../i18n/language.ts';
import { editDraft, readDraft } from '../state/drafts.ts';
import type { Plan } from '../state/next-turn.ts';
import { choosePermissions } from '../state/permissions.ts';
import { Button } from '../ui/button.tsx';
import { openDialog } from '../ui/dialog.tsx';
import { Picker } from '../ui/menu.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { AgentPickers } from './agent-pickers.tsx';
import { attachImages, IMAGE_TYPES } from './images.ts';
import { OptionsDialog } from './options-dialog.tsx';

interface Props {
  workspace: string;
  draftKey: string;
  plan: Plan;
  runningTurn: string | undefined;
}

export function Toolbar({
  workspace,
  draftKey,
  runningTurn,
  plan: { racing, participants, options, permissions },
}: Props) {
  const { permissions: _own, ...others } = options;
  const changed = Object.values(others).filter((value) => value !== undefined).length;
  const chooser = useRef<HTMLInputElement>(null);
  const alone = racing ? undefined : participants[0];
  const takesImages = participants.some(
    ({ entrant, features }) => features?.images || entrant.provider === 'native',
  );
  return (
    <div className="flex min-w-0 flex-1 items-center gap-0.5">
      {takesImages && (
        <>
          <Button
            look="quiet"
            icon={ImagePlus}
            label={t('composer.attach')}
            onClick={() => chooser.current!.click()}
          />
          <input
            ref={chooser}
            hidden
            multiple
            type="file"
            accept={IMAGE_TYPES.join()}
            onChange={({ target }) => {
              attachImages(draftKey, [...target.files!]).catch(reportFailure);
              target.value = '';
            }}
          />
        </>
      )}
      {alone && (
        <AgentPickers
          participant={alone}
          onPick={(change) => {
            const { provider, provider_command } = alone.entrant;
            const agent = { provider, provider_command: provider_command ?? undefined };
            editDraft(draftKey, { runner: { ...readDraft(draftKey).runner, ...agent, ...change } });
          }}
        />
      )}
      <Picker
        label={t('composer.permissions')}
        icon={Hand}
        value={permissions}
        choices={(['allow', 'ask', 'deny'] as const).map((id) => ({
          id,
          name: t(`composer.${id}`),
          description: t(`composer.${id}Hint`),
        }))}
        onChange={(id) => choosePermissions(workspace, id, runningTurn)}
      />
      <Button
        look="quiet"
        icon={SlidersHorizontal}
        label={t('options.title')}
        className={changed ? 'px-1.5! text-xs text-accent!' : ''}
        onClick={() => openDialog(<OptionsDialog workspace={workspace} />)}
      >
        {changed || null}
      </Button>
    </div>
  );
}
