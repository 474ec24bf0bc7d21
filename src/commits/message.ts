import { subjectOf } from '../turns/report/receipt.ts';
import type { TurnRow } from '../store/turns.ts';
import type { Work } from './work.ts';

const SUBJECT_LENGTH = 71;
const LINE_LENGTH = 200;

/** What the user asked for in the turns whose changes are committed. The conversation's title stands for its first. */
export function proposeMessage({ store, turns, title, mask }: Work, committed: Set<TurnRow>) {
  const requests = turns
    .filter((turn) => committed.has(turn))
    .map((turn) => (turn === turns[0] ? title : store.turns.facts(turn.seq).message))
    .map((message) => mask.text(message));
  const [first = mask.text(title), ...others] = new Set(requests);
  const body = others.map((message) => `- ${subjectOf({ message }, LINE_LENGTH)}`).join('\n');
  return `${subjectLine(first)}\n\n${body}`.trim();
}

export const subjectLine = (message: string) =>
  subjectOf({ message }, SUBJECT_LENGTH).replace(/(?<=\w)\.$/, '') || 'Update';
