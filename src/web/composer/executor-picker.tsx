import { Flag, GitBranch, type LucideIcon } from 'lucide-react';
import type { Provider } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { type Draft, editDraft, readDraft, useDraft } from '../state/drafts.ts';
import type { Plan } from '../state/next-turn.ts';
import { linkTo } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { useWorkspace } from '../state/workspace.ts';
import { openDialog } from '../ui/dialog.tsx';
import { CommandDialog } from './command-dialog.tsx';
import { nativeIsReady, runnableAgents, useExecutorName } from './executor-names.ts';

const CHIP =
  'flex h-6.5 cursor-pointer items-center gap-1.5 rounded-md border px-2 @max-xl:px-1.5 text-xs font-medium whitespace-nowrap';
const CHOSEN = 'border-edge bg-card text-ink shadow-card';
const OTHER = 'border-transparent text-soft hover:bg-press hover:text-ink';
const MAX_ENTRANTS = 16;

interface Props {
  draftKey: string;
  plan: Plan;
  /** The conversation has not begun, so it can still be a task or a race. */
  isNew: boolean;
}

export function ExecutorPicker({ draftKey, plan: { racing, participants }, isNew }: Props) {
  const doctor = useServer((server) => server.doctor);
  const nameOf = useExecutorName();
  const agents = runnableAgents(doctor);
  const workspace = useWorkspace();
  const isTask = useDraft(draftKey).task !== undefined;
  const chosen = participants.at(-1)?.entrant;
  // With no outside agent there is nobody to choose between, except for the attempts of a race.
  const choosing = racing || agents.length > 0;
  const missing = (doctor?.external_agents.length ?? 0) - agents.length;
  const providers = [...agents.map(({ key }) => key), 'native', 'custom'] as Provider[];
  const hint = (provider: Provider) => {
    if (provider === 'custom') return chosen?.provider_command ?? undefined;
    if (provider === 'native')
      return t(nativeIsReady(doctor) ? 'runner.nativeHint' : 'runner.nativeNeedsKey');
    return agents.find(({ key }) => key === provider)?.notes ?? undefined;
  };

  function pick(provider: Provider) {
    const take = (provider_command?: string) =>
      editDraft(
        draftKey,
        racing
          ? {
              entrants: [...(readDraft(draftKey).entrants ?? []), { provider, provider_command }].slice(
                0,
                MAX_ENTRANTS,
              ),
            }
          : { runner: { provider, provider_command } },
      );
    if (provider === 'custom')
      openDialog(<CommandDialog command={chosen?.provider_command ?? ''} onChoose={take} />);
    else if (racing || provider !== chosen?.provider) take();
  }

  function chip(provider: Provider) {
    const count = participants.filter(({ entrant }) => entrant.provider === provider).length;
    return (
      <button
        key={provider}
        type="button"
        aria-pressed={racing ? undefined : count > 0}
        title={racing ? t('race.add') : hint(provider)}
        className={`${CHIP} ${count > 0 ? CHOSEN : OTHER}`}
        onClick={() => pick(provider)}
      >
        {nameOf(provider)}
        {racing && count > 0 && <span className="text-accent">×{count}</span>}
      </button>
    );
  }

  const toggle = (name: string, hint: string, Icon: LucideIcon, isOn: boolean, change: Partial<Draft>) => (
    <button
      type="button"
      aria-pressed={isOn}
      title={hint}
      className={`${CHIP} ${isOn ? 'border-accent/40 bg-accent/8 text-accent' : OTHER}`}
      onClick={() => editDraft(draftKey, { task: undefined, entrants: null, ...(!isOn && change) })}
    >
      <Icon />
      {name}
    </button>
  );
  const copies = isNew && (
    <span className="ml-auto flex shrink-0 gap-0.5">
      {toggle(t('tasks.task'), t('tasks.hint'), GitBranch, isTask, { task: '' })}
      {toggle(t('race.title'), t('race.hint'), Flag, racing, { entrants: chosen ? [chosen] : [] })}
    </span>
  );
  if (!choosing) return copies;
  return (
    <fieldset
      aria-label={t('runner.whoRuns')}
      className="flex min-w-0 flex-wrap items-center gap-0.5 low:group-has-[section[role=alert]]/composer:hidden"
    >
      <span className="mr-1 border-r border-edge pr-2.5 pl-1 text-xs/3.5 whitespace-nowrap text-soft">
        {t('runner.whoRuns')}
      </span>
      {providers.map(chip)}
      {missing > 0 && (
        <a href={linkTo('doctor', workspace)} className={`${CHIP} ${OTHER} font-normal!`}>
          {t('runner.missing', { count: missing })}
        </a>
      )}
      {copies}
    </fieldset>
  );
}
