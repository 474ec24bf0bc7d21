import {
  Bot,
  Brain,
  FileDiff,
  FolderOpen,
  GitBranch,
  Languages,
  type LucideIcon,
  PanelLeft,
  Play,
  Redo2,
  Square,
  SquarePen,
  Stethoscope,
  SunMoon,
  TextCursor,
  Undo2,
} from 'lucide-react';
import type { Provider } from '../../client/index.ts';
import { CommandDialog } from '../composer/command-dialog.tsx';
import { focusComposer } from '../composer/composer.tsx';
import { runnableAgents } from '../composer/executor-names.ts';
import { LANGUAGES, t } from '../i18n/language.ts';
import { runDemo } from '../pages/demo.ts';
import { canRedo, canReview, canUndo } from '../receipt/card.tsx';
import { runUndo } from '../receipt/undo.tsx';
import { useConversation } from '../state/conversation.ts';
import { editDraft, readDraft } from '../state/drafts.ts';
import { stopTurn } from '../state/outbox.ts';
import { THEMES, usePreferences } from '../state/preferences.ts';
import { goTo, showReview, usePanels, useRoute } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { currentWorkspace } from '../state/workspace.ts';
import { newTask } from '../tasks/start.tsx';
import { openDialog } from '../ui/dialog.tsx';
import { FolderDialog } from './folder-dialog.tsx';
import { toggleSidebar } from './sidebar-layout.ts';
import { commitConversation, reviewWhole, sessionActions } from './session-actions.tsx';

export interface Command {
  name: string;
  icon: LucideIcon;
  keys?: string;
  run(): void;
}

export function newConversation() {
  goTo('new', currentWorkspace());
  focusComposer();
}

export const openFolder = () => openDialog(<FolderDialog />);

function turnCommands(): (Command | false | undefined)[] {
  const { detail } = useConversation.getState();
  if (!detail) return [];
  const last = detail.turns.at(-1);
  const receipt = last?.receipt ?? undefined;
  const reviewable = detail.turns.findLast((turn) => turn.receipt && canReview(turn.receipt));
  return [
    last &&
      !receipt && {
        name: t('composer.stop'),
        icon: Square,
        keys: 'Mod+.',
        run: () => stopTurn(detail.id, last.turn_id),
      },
    reviewable && {
      name: t('palette.review'),
      icon: FileDiff,
      keys: 'Mod+D',
      run: () => showReview(usePanels.getState().review ? null : { turnId: reviewable.turn_id }),
    },
    reviewWhole(detail),
    receipt &&
      canUndo(receipt) && { name: t('palette.undo'), icon: Undo2, run: () => runUndo(receipt, 'undo') },
    receipt &&
      canRedo(receipt) && { name: t('palette.redo'), icon: Redo2, run: () => runUndo(receipt, 'redo') },
    ...commitConversation(detail),
    ...sessionActions(detail),
  ];
}

function runnerCommands(): Command[] {
  const { page, id } = useRoute.getState();
  if (!id || (page !== 'new' && page !== 'session')) return [];
  const choose = (provider: string, provider_command?: string) =>
    editDraft(id, { runner: { provider: provider as Provider, provider_command }, entrants: null });
  const askForCommand = () =>
    openDialog(
      <CommandDialog
        command={readDraft(id).runner.provider_command ?? ''}
        onChoose={(command) => choose('custom', command)}
      />,
    );
  return [
    ...runnableAgents(useServer.getState().doctor),
    { key: 'native', label: t('runner.native') },
    { key: 'custom', label: t('runner.custom') },
  ].map(({ key, label }) => ({
    name: `${t('runner.whoRuns')}: ${label}`,
    icon: Bot,
    run: key === 'custom' ? askForCommand : () => choose(key),
  }));
}

/** All that can be done just now. The palette lists them, and those with keys are the shortcuts. */
export const commands = (): Command[] => [
  { name: t('sidebar.new'), icon: SquarePen, keys: 'Mod+Shift+O', run: newConversation },
  { name: t('tasks.new'), icon: GitBranch, run: () => newTask(currentWorkspace()) },
  { name: t('tasks.title'), icon: GitBranch, run: () => goTo('tasks', currentWorkspace()) },
  ...turnCommands().filter((command) => !!command),
  { name: t('folder.title'), icon: FolderOpen, keys: 'Mod+O', run: openFolder },
  { name: t('palette.write'), icon: TextCursor, keys: 'Mod+I', run: focusComposer },
  { name: t('sidebar.toggle'), icon: PanelLeft, keys: 'Mod+B', run: toggleSidebar },
  ...runnerCommands(),
  { name: t('doctor.title'), icon: Stethoscope, run: () => goTo('doctor', currentWorkspace()) },
  { name: t('memory.title'), icon: Brain, run: () => goTo('memory', currentWorkspace()) },
  { name: t('welcome.demo'), icon: Play, run: runDemo },
  ...THEMES.map((theme) => ({
    name: `${t('theme.title')}: ${t(`theme.${theme}`)}`,
    icon: SunMoon,
    run: () => usePreferences.setState({ theme }),
  })),
  ...Object.entries(LANGUAGES).map(([language, { name }]) => ({
    name: `${t('sidebar.language')}: ${name}`,
    icon: Languages,
    run: () => usePreferences.setState({ language }),
  })),
];
