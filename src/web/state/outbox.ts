import { create } from 'zustand';
import { ApiError, type ErrorInfo } from '../../client/index.ts';
import { composeMessage } from '../composer/message.ts';
import { withCommentsPlaced, withTypedFiles } from '../composer/references.ts';
import { t } from '../i18n/language.ts';
import { reportFailure } from '../ui/toast.tsx';
import { api } from './api.ts';
import { readAhead, reloadConversation } from './conversation.ts';
import { BLANK, editDraft, giveBack, readDraft, type Writing } from './drafts.ts';
import { describeFailure } from './failure.ts';
import { dropImages, readImage, toAttachment } from './images.ts';
import { draftKeyOf, type Place, type Plan, readPlan } from './next-turn.ts';
import { noteRaceStarted, noteStarted } from './permissions.ts';
import { goTo, useRoute } from './route.ts';
import { noteFailure, setProgress, useServer } from './server.ts';
import { createTask } from './tasks.ts';
import { keepUnsent, returnUnsent } from './saved-outbox.ts';

export interface Letter {
  id: number;
  writing: Writing;
}

interface Outbox {
  /** Sent, and waiting for its snapshot or, once `taken`, for its turn to be on the screen. */
  starting: { letter: Letter; stop: AbortController; taken?: boolean } | null;
  queue: Letter[];
  /** Why the last one did not start. */
  error: ErrorInfo | null;
}

const AS_TASK = new DOMException('It is sent again in a task.', 'AbortError');
const EMPTY: Outbox = { starting: null, queue: [], error: null };

/** Under the same keys as drafts. */
const useOutboxes = create<Record<string, Outbox>>(() => ({}));
export const useOutbox = (key: string) => useOutboxes((outboxes) => outboxes[key] ?? EMPTY);
const read = (key: string) => useOutboxes.getState()[key] ?? EMPTY;
const edit = (key: string, change: Partial<Outbox>) =>
  useOutboxes.setState({ [key]: { ...read(key), ...change } });

export const dismissError = (key: string) => edit(key, { error: null });

/** Takes messages out of the queue and puts them back in the draft. */
export function unqueue(key: string, letters = read(key).queue) {
  edit(key, { queue: read(key).queue.filter((letter) => !letters.includes(letter)) });
  giveBack(
    key,
    letters.map(({ writing }) => writing),
  );
}

async function readPrompt({ workspace, session }: Place, writing: Writing) {
  const complete = await withCommentsPlaced(
    await withTypedFiles({ workspace, task: session?.task ?? undefined }, writing),
  );
  const { message, attachments } = composeMessage(complete);
  for (const id of writing.images) {
    const image = await readImage(id);
    if (!image)
      throw new ApiError(0, {
        code: 'image_gone',
        message: t('composer.imageGone'),
        fix: t('composer.imageGoneFix'),
      });
    attachments.push(await toAttachment(image));
  }
  return { message, attachments };
}

/** A message that has waited has no `shown` plan: it runs under the controls as they are now, not as they were. */
async function start(place: Place, letter: Letter, shown?: Plan) {
  const { workspace } = place;
  const key = draftKeyOf(place);
  const stop = new AbortController();
  const route = useRoute.getState();
  edit(key, { starting: { letter, stop }, error: null });
  setProgress(workspace);
  let made: string | undefined;
  try {
    const { racing, participants, options } = shown ?? (await readPlan(place));
    const agents = participants.map(({ entrant }) => entrant);
    const turn = {
      ...options,
      ...(await readPrompt(place, letter.writing)),
      workspace,
      interactive: true,
    };
    if (racing) {
      const { race_id } = await api.races.start({ ...turn, agents });
      noteRaceStarted(workspace, race_id, options.permissions).catch(reportFailure);
      void dropImages(letter.writing.images);
      if (stop.signal.aborted) api.races.cancel(race_id).catch(reportFailure);
      editDraft(key, { entrants: null });
      unqueue(key);
      if (useRoute.getState() === route) goTo('race', race_id);
      return edit(key, EMPTY);
    }
    const named = place.session ? undefined : readDraft(key).task;
    if (named !== undefined) made = await createTask(workspace, named.trim(), turn.message);
    const { session_id, turn_id } = await api.startTurn(
      {
        ...turn,
        ...agents[0],
        session_id: place.session?.id,
        task: place.session ? undefined : (made ?? false),
        questions: true,
        ...letter.writing.edit,
      },
      stop.signal,
    );
    noteStarted(workspace, turn_id, options.permissions);
    // The turn runs from here, a moment before the screen has read it.
    edit(key, { starting: { letter, stop, taken: true } });
    void dropImages(letter.writing.images);
    stop.signal.addEventListener('abort', () => void api.cancel(turn_id).catch(reportFailure));
    if (session_id === key) await reloadConversation();
    else {
      await readAhead(session_id);
      // What was typed or queued meanwhile follows the conversation to its own page.
      editDraft(session_id, { ...readDraft(key), task: undefined });
      editDraft(key, { ...BLANK, task: undefined, runner: { ...readDraft(key).runner, mode: undefined } });
      edit(session_id, { queue: read(key).queue });
      edit(key, { queue: [] });
      if (useRoute.getState() === route) goTo('session', session_id);
    }
    // From here the agent keeps its mode, or leaves it, as when a plan is approved.
    const { mode, ...runner } = readDraft(session_id).runner;
    if (mode === agents[0]?.mode) editDraft(session_id, { runner });
    edit(key, { starting: null });
    void advance(session_id);
  } catch (error) {
    // A task whose turn never started would keep its name taken. One that holds work refuses the drop.
    if (made) await api.tasks.drop(made, { workspace }).catch(() => {});
    if (stop.signal.reason === AS_TASK) return start(place, letter, shown);
    unqueue(key);
    giveBack(key, [letter.writing]);
    edit(key, { starting: null, error: stop.signal.aborted ? null : describeFailure(error) });
  }
}

/** Sends the next queued message once the turn before it has ended well. */
async function advance(sessionId: string) {
  const { queue, starting } = read(sessionId);
  if (starting || queue.length === 0) return;
  const session = await api.session(sessionId).catch(noteFailure);
  const receipt = session?.turns.at(-1)?.receipt;
  const now = read(sessionId);
  if (!session || !receipt || now.starting || now.queue[0] !== queue[0]) return;
  if (receipt.stopped_reason !== 'end_turn') return unqueue(sessionId);
  edit(sessionId, { queue: now.queue.slice(1) });
  await start({ workspace: session.workspace, session }, queue[0]!);
}

useServer.subscribe((server, before) => {
  if (server.sessions === before.sessions) return;
  for (const key of Object.keys(useOutboxes.getState())) void advance(key);
});

let letters = 0;

export function sendDraft(place: Place, shown: Plan | undefined) {
  const key = draftKeyOf(place);
  const running = place.session?.turns.at(-1)?.receipt === null;
  const { text, files, images, comments, edit: editing } = readDraft(key);
  const letter = { id: ++letters, writing: { text, files, images, comments, edit: editing } };
  editDraft(key, BLANK);
  const { starting, queue } = read(key);
  if (!running && !starting && queue.length === 0) return void start(place, letter, shown);
  edit(key, { queue: [...queue, letter], error: null });
  void advance(key);
}

/** Withdraws a new conversation's message that waits for the workspace, and sends it in a task. */
export function sendAsTask(workspace: string) {
  editDraft(workspace, { task: '' });
  read(workspace).starting?.stop.abort(AS_TASK);
}

export function stopTurn(key: string, turnId: string | undefined) {
  unqueue(key);
  read(key).starting?.stop.abort();
  if (turnId) api.cancel(turnId).catch(reportFailure);
}

useOutboxes.subscribe((outboxes) =>
  keepUnsent(
    Object.entries(outboxes).flatMap(([key, { starting, queue }]) => {
      const waiting = starting && !starting.taken ? [starting.letter, ...queue] : queue;
      return waiting.length > 0 ? [[key, waiting.map(({ writing }) => writing)]] : [];
    }),
  ),
);

// A page that closes cannot send them, so they wait in the draft.
addEventListener('pagehide', () => {
  returnUnsent();
  useOutboxes.setState({}, true);
});
