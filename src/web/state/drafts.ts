import { create } from 'zustand';
import { createJSONStorage, persist } from 'zustand/middleware';
import type { Entrant, Provider, QuestionValues } from '../../client/index.ts';

export interface LineComment {
  id: string;
  turnId: string;
  /** Set if it was made on the diff of this whole conversation. */
  session?: string;
  /** Its first lines, by which it is found again in that diff, since that follows the files. */
  anchor?: string[];
  path: string;
  side: 'deletions' | 'additions';
  start: number;
  end: number;
  quote: string;
  /** What the numbers mean, once they have been looked up in the file as it is now. */
  standing?: 'current' | 'changed' | 'gone';
  text: string;
}

export interface Writing {
  text: string;
  /** Picked from the `@` list. One is attached while its mention is still in the text. */
  files: string[];
  /** Ids, for `readImage`. */
  images: string[];
  comments: LineComment[];
  /** Set for an edit of an earlier turn's message. */
  edit?: { replaces: string; on_conflict?: 'keep' };
}

/** Left out, the server chooses as `chimera run` does. */
export interface Runner {
  provider?: Provider;
  provider_command?: string;
  model?: string;
  mode?: string;
}

export interface Draft extends Writing {
  runner: Runner;
  /** Set when the message is to be raced. */
  entrants: Entrant[] | null;
  /** Set when the conversation is to begin in a new task: its name, or empty for one from the message. */
  task?: string;
  /** What has been filled in so far for a question of the agent. */
  answer?: { to: string; values: QuestionValues };
}

export const BLANK: Writing = { text: '', files: [], images: [], comments: [], edit: undefined };
const EMPTY: Draft = { ...BLANK, runner: {}, entrants: null };

interface Drafts {
  /** By conversation id, or by workspace for a conversation that has not begun. */
  drafts: Record<string, Draft>;
}

const useDrafts = create<Drafts>()(
  persist((): Drafts => ({ drafts: {} }), {
    name: 'chimera.drafts',
    version: 1,
    storage: createJSONStorage(() => ({
      getItem: (name) => localStorage.getItem(name),
      removeItem: (name) => localStorage.removeItem(name),
      setItem(name, value) {
        // A draft too large to store can still be written and sent.
        try {
          localStorage.setItem(name, value);
        } catch {}
      },
    })),
  }),
);
addEventListener('storage', ({ key }) => key === 'chimera.drafts' && void useDrafts.persist.rehydrate());

export const useDraft = (key: string) => useDrafts(({ drafts }) => drafts[key] ?? EMPTY);
export const useComments = (key: string) => useDrafts(({ drafts }) => (drafts[key] ?? EMPTY).comments);
export const readDraft = (key: string) => useDrafts.getState().drafts[key] ?? EMPTY;

export const draftImages = () => Object.values(useDrafts.getState().drafts).flatMap(({ images }) => images);

export const editDraft = (key: string, change: Partial<Draft>) =>
  useDrafts.setState(({ drafts }) => ({ drafts: { ...drafts, [key]: { ...readDraft(key), ...change } } }));

export function dropDraft(key: string) {
  const { [key]: _dropped, ...drafts } = useDrafts.getState().drafts;
  useDrafts.setState({ drafts });
}

/** Puts writing that was not sent back in front of whatever has been typed since. */
export function giveBack(key: string, writings: Writing[]) {
  const all = [...writings, readDraft(key)];
  editDraft(key, {
    text: all
      .map(({ text }) => text)
      .filter(Boolean)
      .join('\n\n'),
    files: all.flatMap(({ files }) => files),
    images: [...new Set(all.flatMap(({ images }) => images))],
    comments: all.flatMap(({ comments }) => comments),
    edit: all.find(({ edit }) => edit)?.edit,
  });
}
