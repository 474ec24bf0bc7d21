import { ArrowUp, ListPlus, Square } from 'lucide-react';
import { type KeyboardEvent, useLayoutEffect, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { t } from '../i18n/language.ts';
import { editDraft, useDraft } from '../state/drafts.ts';
import { draftKeyOf, type Place, usePlan } from '../state/next-turn.ts';
import { askToNotify } from '../state/notifications.ts';
import { sendDraft, stopTurn, useOutbox } from '../state/outbox.ts';
import { useServer } from '../state/server.ts';
import { TaskName, TaskOffer } from '../tasks/start.tsx';
import { EditNotice } from '../transcript/edit-message.tsx';
import { PermissionPrompt } from '../transcript/permission-prompt.tsx';
import { QuestionPrompt } from '../transcript/question-prompt.tsx';
import { Button } from '../ui/button.tsx';
import { isComposing, useOptionList } from '../ui/option-list.tsx';
import { useShortcuts } from '../ui/shortcut.ts';
import { reportFailure, showToast } from '../ui/toast.tsx';
import { AfterDemo } from './after-demo.tsx';
import { Attachments } from './attachments.tsx';
import { RaceAttempts } from './race-attempts.tsx';
import { attachImages, useDroppedFiles } from './images.ts';
import { composeMessage } from './message.ts';
import { Postures } from './posture-line.tsx';
import { Queue } from './queue.tsx';
import { loadMessage } from './load-message.ts';
import { useExecutorName } from './executor-names.ts';
import { useSuggestions } from './suggestions.tsx';
import { Toolbar } from './toolbar.tsx';
import { TrustNotice } from './trust.tsx';
import { ExecutorPicker } from './executor-picker.tsx';

export const focusComposer = () => document.getElementById('message')?.focus();

export function Composer(place: Place) {
  const { workspace, session } = place;
  const task = session?.task ?? undefined;
  const draftKey = draftKeyOf(place);
  const draft = useDraft(draftKey);
  const { starting, error: refusal } = useOutbox(draftKey);
  const plan = usePlan(place);
  const { racing, participants } = plan;
  const alone = racing ? undefined : participants[0];
  const nameOf = useExecutorName();
  const online = useServer((server) => server.connection === 'up');
  const lastTurn = session?.turns.at(-1);
  const runningTurn = lastTurn && !lastTurn.receipt ? lastTurn.turn_id : undefined;
  const busy = !!runningTurn || !!starting;

  const features = alone?.features;
  // An agent that has never run has declared nothing yet. It is told of an image, and may refuse it.
  const blind = participants.find((participant) => participant.features?.images === false);

  const field = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState(0);
  const [dismissedAt, dismiss] = useState<string>();
  const typed = draft.text.slice(0, caret);
  const suggestions = useSuggestions({
    workspace,
    task,
    typed: typed === dismissedAt ? '' : typed,
    commands: features?.commands ?? [],
    complete(length, text, file) {
      const before = typed.slice(0, -length) + text;
      flushSync(() =>
        editDraft(draftKey, {
          text: before + draft.text.slice(caret),
          files: file ? [...draft.files, file] : draft.files,
        }),
      );
      field.current!.setSelectionRange(before.length, before.length);
      setCaret(before.length);
    },
  });
  const options = useOptionList(t('composer.suggestions'), suggestions);

  const written = composeMessage(draft).message !== '';
  // A queued message gets its agent when it starts, so it need not wait for the server to name one.
  const canSend = written && online && (racing ? participants.length > 1 : busy || participants.length > 0);
  function send() {
    if (!canSend) return;
    askToNotify();
    sendDraft(place, plan.fresh ? plan : undefined);
    focusComposer();
  }
  const stop = () => stopTurn(draftKey, runningTurn);
  useShortcuts({ 'Mod+.': busy && stop });
  useLayoutEffect(() => {
    const { length } = field.current!.value;
    field.current!.setSelectionRange(length, length);
    if (!document.activeElement?.matches('input')) focusComposer();
  }, []);

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || options.onKey(event)) return;
    if (event.key === 'Tab' && !event.shiftKey && options.active) options.active.pick();
    else if (event.key === 'Escape' && options.active) dismiss(typed);
    else if (event.key === 'Enter' && !event.shiftKey) send();
    else if (event.key === 'ArrowUp' && !draft.text && lastTurn) void loadMessage(draftKey, lastTurn);
    else return;
    event.preventDefault();
  }

  function takeFiles(event: { preventDefault(): void }, { files }: DataTransfer) {
    if (files.length === 0) return;
    event.preventDefault();
    if (blind) showToast({ title: t('composer.noImages', { name: nameOf(blind.entrant.provider) }) });
    else attachImages(draftKey, [...files]).catch(reportFailure);
  }
  useDroppedFiles(takeFiles);

  return (
    // In a low window the requests and notices give way and scroll, so that the transcript and Stop stay in sight.
    <div className="column group/composer flex max-h-[calc(100%-9rem)] shrink-0 flex-col gap-2 pb-3">
      <div className="-m-1 flex min-h-0 flex-col gap-2 overflow-y-auto p-1 empty:hidden">
        {runningTurn && <PermissionPrompt turnId={runningTurn} />}
        {runningTurn && <QuestionPrompt turnId={runningTurn} draftKey={draftKey} />}
        <TrustNotice workspace={workspace} running={!!runningTurn} />
        {plan.afterDemo && !busy && <AfterDemo agentReady={!alone?.error} />}
        {!session && <TaskOffer workspace={workspace} />}
        <Queue draftKey={draftKey} workspace={workspace} />
      </div>
      {session && draft.edit && (
        <EditNotice session={session} edit={draft.edit} collided={refusal?.code === 'edit_conflict'} />
      )}
      <ExecutorPicker draftKey={draftKey} plan={plan} isNew={!session} />
      {!session && <TaskName workspace={workspace} />}
      {racing && <RaceAttempts draftKey={draftKey} participants={participants} />}
      <div className="relative rounded-xl border border-edge bg-card shadow-card has-[textarea:focus]:border-soft/60">
        {options.list && (
          <div className="floating absolute inset-x-0 bottom-full z-10 mb-1.5">{options.list}</div>
        )}
        <Attachments workspace={workspace} task={task} draftKey={draftKey} draft={draft} />
        <textarea
          id="message"
          ref={field}
          aria-label={t('composer.message')}
          placeholder={t(
            racing
              ? 'composer.raceHint'
              : busy
                ? 'composer.queueHint'
                : features?.commands.length
                  ? 'composer.commandsHint'
                  : 'composer.hint',
          )}
          className="block field-sizing-content max-h-[28vh] min-h-14 low:group-has-[section[role=alert]]/composer:max-h-14 w-full resize-none px-3.5 pt-3 pb-1 text-base outline-none"
          value={draft.text}
          onChange={({ target }) => {
            editDraft(draftKey, { text: target.value });
            setCaret(target.selectionStart);
          }}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
          onBlur={() => setCaret(0)}
          onKeyDown={onKeyDown}
          // Office programs copy a picture of the text along with the text.
          onPaste={(event) =>
            (event.clipboardData.types.includes('text/plain') &&
              event.clipboardData.types.includes('text/html')) ||
            takeFiles(event, event.clipboardData)
          }
          {...options.field}
        />
        <div className="flex items-end gap-1.5 p-1.5">
          <Toolbar workspace={workspace} draftKey={draftKey} plan={plan} runningTurn={runningTurn} />
          {busy && (
            <Button onClick={stop}>
              <Square className="size-2.5! fill-current" />
              {t('composer.stop')}
            </Button>
          )}
          {(!busy || written) && (
            <Button
              look="solid"
              icon={busy ? ListPlus : ArrowUp}
              label={t(busy ? 'composer.addToQueue' : 'composer.send')}
              disabled={!canSend}
              onClick={send}
            />
          )}
        </div>
      </div>
      <Postures
        plan={plan}
        later={busy}
        shownElsewhere={refusal}
        inTask={!session && draft.task !== undefined}
      />
      {session &&
        alone &&
        !alone.error &&
        !alone.continues &&
        !starting &&
        session.provider !== 'command' && (
          <p className="-mt-1 px-1 pl-6 text-xs text-accent">
            {t('runner.handOff', { name: nameOf(alone.entrant.provider) })}
          </p>
        )}
    </div>
  );
}
