import { type SubmitEvent, useId, useState } from 'react';
import type { TurnOptions } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { sayError } from '../i18n/server/say.ts';
import { useConversation } from '../state/conversation.ts';
import { editDraft, useDraft } from '../state/drafts.ts';
import { draftKeyOf, usePlan } from '../state/next-turn.ts';
import { resetOptions, setOptions, useOptions } from '../state/preferences.ts';
import { useWorkspaceName } from '../state/workspace.ts';
import { Button } from '../ui/button.tsx';
import { closeDialog, Dialog } from '../ui/dialog.tsx';
import { RememberedAllowances } from './remembered-allowances.tsx';
import { ChoiceField, ListField, NumberField, SwitchField, TextField } from './option-fields.tsx';

const ROLES = ['explore', 'plan', 'edit', 'review'] as const;

export function OptionsDialog({ workspace }: { workspace: string }) {
  const form = useId();
  const options = useOptions(workspace);
  const place = { workspace, session: useConversation((conversation) => conversation.detail) ?? undefined };
  const draftKey = draftKeyOf(place);
  const { participants, fresh } = usePlan(place);
  const { runner, entrants } = useDraft(draftKey);
  const name = useWorkspaceName()(workspace);
  const native = participants.some(({ entrant }) => entrant.provider === 'native');
  const error = fresh ? participants.find((participant) => participant.error)?.error : undefined;
  const refusal = (...codes: string[]) => (error && codes.includes(error.code) ? sayError(error) : undefined);
  const badModel = (...models: (string | undefined)[]) =>
    models.some((model) => error?.message.includes(`"${model}"`)) ? refusal('bad_model') : undefined;
  const { model } = entrants?.find(({ provider }) => provider === 'native') ?? runner;
  const setModel = (next?: string) =>
    editDraft(
      draftKey,
      entrants
        ? {
            entrants: entrants.map((entrant) =>
              entrant.provider === 'native' ? { ...entrant, model: next } : entrant,
            ),
          }
        : { runner: { provider: 'native', model: next } },
    );
  // The fields keep what is typed to themselves, so a reset draws new ones.
  const [resets, setResets] = useState(0);
  const set = (change: TurnOptions) => setOptions(workspace, change);
  const bind = <Key extends keyof TurnOptions>(key: Key) => ({
    value: options[key],
    onChange: (value: TurnOptions[Key]) => set({ [key]: value }),
  });
  const named = <const Id extends string>(ids: Id[], name: (id: Id) => string) =>
    ids.map((id): [Id, string] => [id, name(id)]);
  function reset() {
    resetOptions(workspace);
    if (native) setModel();
    setResets(resets + 1);
  }
  function finish(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const invalid = event.currentTarget.querySelector<HTMLElement>('[aria-invalid=true]');
    if (!invalid) return closeDialog();
    invalid.focus();
    // The reason is below the field.
    invalid.scrollIntoView({ block: 'center' });
  }
  const { verify, fuse, roles } = options;

  const nativeFields = (
    <section>
      <h3 className="caption mt-1 border-b pb-1.5 mb-1">{t('options.native')}</h3>
      <TextField
        label={t('facts.model')}
        hint={t('options.modelHint')}
        value={model}
        refusal={badModel(model)}
        onChange={setModel}
      />
      <ChoiceField
        label={t('options.reach')}
        choices={named(['read_only', 'workspace', 'workspace_shell'], (id) => t(`options.${id}`))}
        value={options.posture?.reach}
        onChange={(reach) => set({ posture: reach && { reach } })}
      />
      <ChoiceField
        label={t('options.profile')}
        hint={t('options.profileHint')}
        choices={named(['economy', 'balanced', 'max'], (id) => t(`options.${id}`))}
        {...bind('profile')}
      />
      {ROLES.map((role) => (
        <TextField
          key={role}
          label={t(`options.${role}Role`)}
          value={roles?.[role]}
          refusal={badModel(roles?.[role])}
          onChange={(id) => {
            const next = { ...roles, [role]: id };
            set({ roles: Object.values(next).some(Boolean) ? next : undefined });
          }}
        />
      ))}
      <SwitchField
        label={t('options.fuse')}
        hint={t('options.fuseHint')}
        value={fuse === undefined ? undefined : !!fuse}
        onChange={(on) => set({ fuse: on })}
      />
      {fuse && (
        <ListField
          label={t('options.panel')}
          hint={t('options.listHint')}
          count={[2, 8]}
          refusal={fuse === true ? undefined : badModel(...fuse)}
          value={fuse === true ? undefined : fuse}
          onChange={(panel) => set({ fuse: panel ?? true })}
        />
      )}
      <NumberField label={t('options.maxSteps')} range={[1, 1_000_000]} {...bind('max_steps')} />
      <NumberField label={t('options.maxUsd')} {...bind('max_usd')} />
      <NumberField
        label={t('options.contextBudget')}
        range={[1000, 100_000_000]}
        {...bind('context_budget')}
      />
      <SwitchField label={t('options.repoMap')} {...bind('repo_map')} />
      <SwitchField label={t('options.network')} {...bind('allow_network')} />
      <ListField label={t('options.allowTools')} hint={t('options.listHint')} {...bind('allow_tools')} />
      <ListField label={t('options.denyTools')} hint={t('options.listHint')} {...bind('deny_tools')} />
    </section>
  );

  return (
    <Dialog
      label={t('options.title')}
      actions={
        <>
          <Button look="quiet" onClick={reset}>
            {t('options.reset')}
          </Button>
          <Button look="solid" type="submit" form={form}>
            {t('common.done')}
          </Button>
        </>
      }
    >
      <p className="text-soft">{t('options.text', { name })}</p>
      <form id={form} key={resets} className="grid gap-3" onSubmit={finish}>
        <section>
          <ChoiceField
            label={t('options.sandbox')}
            choices={named(['auto', 'require', 'off'], (id) => t(`options.${id}`))}
            {...bind('sandbox')}
          />
          <ChoiceField
            label={t('options.hosts')}
            choices={named(['listed', 'open'], (id) => t(`options.${id}`))}
            {...bind('network')}
          />
          <ListField label={t('options.allowHosts')} hint={t('options.listHint')} {...bind('allow_host')} />
          <ChoiceField
            label={t('options.approval')}
            choices={named(['always', 'suspicious', 'never'], (id) => t(`options.${id}`))}
            {...bind('approval')}
          />
          <ListField
            label={t('options.writeRegion')}
            hint={t('options.writeRegionHint')}
            refusal={refusal('bad_write_region', 'bad_glob')}
            {...bind('write_region')}
          />
          <ChoiceField
            label={t('options.checks')}
            choices={[[false, t('options.off')]]}
            value={verify === false ? false : undefined}
            onChange={(off) => set({ verify: off })}
          />
          {verify !== false && (
            <TextField
              label={t('options.verify')}
              value={verify?.toString()}
              onChange={(command) => set({ verify: command })}
            />
          )}
          <NumberField
            label={t('options.fix')}
            hint={t('options.fixHint')}
            range={[0, 20]}
            {...bind('fix')}
          />
          <ListField label={t('facts.forwarded')} hint={t('options.listHint')} {...bind('pass_env')} />
          <NumberField label={t('options.timeout')} range={[1, 2_000_000]} {...bind('timeout')} />
        </section>
        {native && nativeFields}
      </form>
      <RememberedAllowances workspace={workspace} />
    </Dialog>
  );
}
