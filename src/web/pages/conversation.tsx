import { useEffect } from 'react';
import { Composer } from '../composer/composer.tsx';
import { t } from '../i18n/language.ts';
import { WithReview } from '../review/with-review.tsx';
import { Header } from '../shell/header.tsx';
import { commitConversation, reviewWhole, sessionActions } from '../shell/session-actions.tsx';
import { useFollowedConversation, useOpenConversation } from '../state/conversation.ts';
import { usePanels } from '../state/route.ts';
import { TaskBar } from '../tasks/bar.tsx';
import { preloadMarkdown } from '../transcript/lazy-markdown.tsx';
import { Transcript } from '../transcript/transcript.tsx';
import { Button } from '../ui/button.tsx';
import { ActionButtons, ActionMenu } from '../ui/menu.tsx';
import { Missing } from './missing.tsx';

export function Conversation({ id }: { id: string }) {
  const { detail, error } = useOpenConversation(id);
  const reviewed = usePanels((panels) => panels.review);
  useFollowedConversation(id);
  useEffect(preloadMarkdown, []);
  if (!detail || (error && error.code !== 'unreachable'))
    return <Missing title={error ? t('sidebar.conversation') : ''} error={error} />;
  const receipt = detail.turns.find(({ turn_id }) => turn_id === reviewed?.turnId)?.receipt;
  const whole = reviewWhole(detail);
  return (
    <WithReview review={receipt && reviewed ? { receipt, reviewed, several: detail.turns.length > 1 } : null}>
      <Header workspace={detail.workspace} title={detail.title}>
        {whole && <Button look="quiet" icon={whole.icon} label={whole.name} onClick={whole.run} />}
        <ActionButtons actions={commitConversation(detail)} />
        <ActionMenu label={t('sidebar.conversation')} actions={sessionActions(detail)} />
      </Header>
      {detail.task && <TaskBar workspace={detail.workspace} name={detail.task} />}
      <Transcript turns={detail.turns} />
      <Composer workspace={detail.workspace} session={detail} />
    </WithReview>
  );
}
