import { create } from 'zustand';
import { ApiError, type Entrant, type ErrorInfo, type TurnSetup } from '../../client/index.ts';
import { composeMessage } from '../composer/message.ts';
import { t } from '../i18n/language.ts';
import { reportFailure } from '../ui/toast.tsx';
import { api } from './api.ts';
import { readAhead, reloadConversation } from './conversation.ts';
import { BLANK, editDraft, giveBack, readDraft, type Writing } from './drafts.ts';
import { describeFailure } from './failure.ts';
import { dropImages, readImage, toAttachment } from './images.ts';
import { usePreferences } from './preferences.ts';
import { goTo, useRoute } from './route.ts';
import { noteFailure, setProgress, useServer } from './server.ts';
import { keepUnsent, returnUnsent } from './unsent.ts';

/** Who runs a message, and where. */
export type Setup = Pick<TurnSetup, 'session_id' | 'provider' | 'provider_command' | 'model' | 'mode'> & {
  workspace: string;
};

export interface Letter {
  id: number;
  writing: Writing;
  setup: Setup;
}

interface Outbox {
  /** Sent, and waiting for its snapshot or, once `taken`, for its turn to be on the screen. */
  starting: { letter: Letter; stop: AbortController; taken?: boolean } | null;
  queue: Letter[];
  /** Why the last one did not start. */
  error: ErrorInfo | null;
}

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

async function readPrompt(writing: Writing) {
  const { message, attachments } = composeMessage(writing);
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

async function start(key: string, letter: Letter, entrants: Entrant[] | null = null) {
  const stop = new AbortController();
  const route = useRoute.getState();
  edit(key, { starting: { letter, stop }, error: null });
  setProgress(letter.setup.workspace);
  // Options are read now: a queued message runs under the posture on the screen, not an earlier one.
  const options = usePreferences.getState().options[letter.setup.workspace];
  try {
    const turn = { ...options, ...letter.setup, ...(await readPrompt(letter.writing)), interactive: true };
    if (entrants) {
      const {
        session_id: _id,
        provider: _provider,
        provider_command: _command,
        model: _model,
        mode: _mode,
        ...shared
      } = turn;
      const { race_id } = await api.races.start({ ...shared, agents: entrants });
      void dropImages(letter.writing.images);
      if (stop.signal.aborted) api.races.cancel(race_id).catch(reportFailure);
      editDraft(key, { entrants: null });
      unqueue(key);
      if (useRoute.getState() === route) goTo('race', race_id);
      return edit(key, EMPTY);
    }
    const { session_id, turn_id } = await api.startTurn(turn, stop.signal);
    // The turn runs from here, a moment before the screen has read it.
    edit(key, { starting: { letter, stop, taken: true } });
    void dropImages(letter.writing.images);
    stop.signal.addEventListener('abort', () => void api.cancel(turn_id).catch(reportFailure));
    if (session_id === key) await reloadConversation();
    else {
      await readAhead(session_id);
      // What was typed or queued meanwhile follows the conversation to its own page.
      editDraft(session_id, readDraft(key));
      editDraft(key, { ...BLANK, runner: { ...readDraft(key).runner, mode: undefined } });
      edit(session_id, {
        queue: read(key).queue.map((next) => ({ ...next, setup: { ...next.setup, session_id } })),
      });
      edit(key, { queue: [] });
      if (useRoute.getState() === route) goTo('session', session_id);
    }
    // From here the agent keeps its mode, or leaves it, as when a plan is approved.
    const { mode, ...runner } = readDraft(session_id).runner;
    if (mode === turn.mode) editDraft(session_id, { runner });
    edit(key, { starting: null });
    void advance(session_id);
  } catch (error) {
    unqueue(key);
    giveBack(key, [letter.writing]);
    edit(key, { starting: null, error: stop.signal.aborted ? null : describeFailure(error) });
  }
}

/** Sends the next queued message once the turn before it has ended well. */
async function advance(sessionId: string) {
  const { queue, starting } = read(sessionId);
  if (starting || queue.length === 0) return;
  const receipt = (await api.session(sessionId).catch(noteFailure))?.turns.at(-1)?.receipt;
  const now = read(sessionId);
  if (!receipt || now.starting || now.queue[0] !== queue[0]) return;
  if (receipt.stopped_reason !== 'end_turn') return unqueue(sessionId);
  edit(sessionId, { queue: now.queue.slice(1) });
  await start(sessionId, queue[0]!);
}

useServer.subscribe((server, before) => {
  if (server.sessions === before.sessions) return;
  for (const key of Object.keys(useOutboxes.getState())) void advance(key);
});

let letters = 0;

export function sendDraft(key: string, setup: Setup, running: boolean) {
  const { text, files, images, comments, entrants } = readDraft(key);
  const letter = { id: ++letters, writing: { text, files, images, comments }, setup };
  editDraft(key, BLANK);
  const { starting, queue } = read(key);
  if (!running && !starting && queue.length === 0) return void start(key, letter, entrants);
  edit(key, { queue: [...queue, letter], error: null });
  void advance(key);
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
