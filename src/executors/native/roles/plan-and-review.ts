import { clipMiddle } from '../../../platform/text/clip.ts';
import { contextBudget } from '../compaction.ts';
import { lengthOfTokens, type Message, transcript } from '../history.ts';
import type { Model } from '../models/choice.ts';
import { PLAN, REVIEW } from '../prompts.ts';
import { notify, type Turn } from '../turn.ts';
import { retell } from '../untrusted.ts';
import { sentence } from '../../../platform/sentence.ts';
import { fuse } from './fusion.ts';
import { investigate } from './investigate.ts';
import { optional } from './optional-adviser.ts';

/** The characters that a task may take in the smallest context of `models`. */
const room = ({ input }: Turn, models: Model[]) =>
  lengthOfTokens(Math.min(...models.map((model) => contextBudget(model, input.settings.context_budget))) / 2);

/** The conversation so far, for advisers who were not in it. */
export const briefing = (turn: Turn, models: Model[], messages: Message[]) =>
  retell(turn.host, transcript(messages, room(turn, models)));

/** The reasoning step that opens a turn: the panel's with fusion, else the plan role's, if there is one. */
export async function makePlan(turn: Turn, messages: Message[]): Promise<string | null> {
  const { panel, plan } = turn.cast;
  if (panel.length > 0) return fuse(turn, briefing(turn, panel, messages));
  if (!plan) return null;
  notify(turn, 'planning', sentence`${plan.id} is making a plan.`);
  return optional(turn, sentence`a plan`, investigate(turn, plan, PLAN, briefing(turn, [plan], messages)));
}

/** The reviewer's objections to the turn's diff; null when it has none. */
export async function review(turn: Turn, task: string): Promise<string | null> {
  const model = turn.cast.review;
  const diff = model && (await turn.host.diff());
  if (!model || !diff) return null;
  const length = room(turn, [model]);
  const question = `The request:\n\n${clipMiddle(task, length / 4)}\n\nThe diff:\n\n${clipMiddle(turn.host.mask(diff), length)}`;
  const opinion = await optional(turn, sentence`a review`, investigate(turn, model, REVIEW, question));
  if (opinion === null) return null;
  const approved = /^\W*APPROVED?\b/i.test(opinion) || /^\W*APPROVED?\W*$/m.test(opinion);
  notify(
    turn,
    'reviewed',
    approved
      ? sentence`${model.id} approved the diff.`
      : sentence`${model.id} sent the diff back:\n${opinion}`,
  );
  return approved ? null : opinion;
}
