import type { Receipt, SessionTurn } from '../../client/index.ts';
import { splitPassages } from './split-markdown.ts';
import type { Step, Timeline } from './timeline.ts';

export type Row = { key: string; turn: SessionTurn } & (
  | { kind: 'message' | 'folded' | 'working' }
  | { kind: 'replaced'; count: number }
  | { kind: 'step'; step: Step; last: boolean }
  | { kind: 'receipt'; receipt: Receipt }
);

/**
 * Automatic approvals and the final verdict are on the receipt, an open request has its own prompt,
 * and a patch says all that its tool call would.
 */
export function shownSteps({ steps }: Timeline) {
  const finalVerdict = steps.findLastIndex(({ event }) => event === 'verified');
  const lastWork = steps.findLastIndex(({ event }) => event === 'token' || event === 'tool');
  return [...steps.entries()].filter(([index, { event, data }]) => {
    if (event === 'token') return /\S/.test(data.text);
    if (event === 'tool' && data.kind === 'edit' && data.ok) return steps[index + 1]?.event !== 'edit';
    if (event === 'permission') return data.answer === 'denied' || data.by === 'user';
    if (event === 'question') return data.status !== 'pending';
    return index !== finalVerdict || index < lastWork;
  });
}

const summaries = new WeakMap<Receipt, [number, Step][]>();

/** A turn whose events have not been read shows only how it ended. */
function summarySteps(receipt: Receipt) {
  if (!summaries.has(receipt)) {
    const passages = /\S/.test(receipt.answer) ? splitPassages(receipt.answer) : [];
    const steps = passages.map((text): Step => ({ event: 'token', data: { text } }));
    if (receipt.error) steps.push({ event: 'error', data: receipt.error });
    summaries.set(receipt, [...steps.entries()]);
  }
  return summaries.get(receipt)!;
}

function turnRows(turn: SessionTurn, timeline: Timeline | undefined, latest: boolean): Row[] {
  const { turn_id: id, receipt } = turn;
  const rows: Row[] = [{ key: `${id} message`, kind: 'message', turn }];
  if (!timeline && !latest) rows.push({ key: `${id} folded`, kind: 'folded', turn });
  const steps = timeline ? shownSteps(timeline) : receipt && !latest ? summarySteps(receipt) : [];
  for (const [index, step] of steps)
    rows.push({ key: `${id} ${index}`, kind: 'step', turn, step, last: step === steps.at(-1)![1] });
  rows.push(
    receipt
      ? { key: `${id} receipt`, kind: 'receipt', turn, receipt }
      : { key: `${id} working`, kind: 'working', turn },
  );
  return rows;
}

/** Each run of turns that edits replaced is one row, followed by those turns while it is open. */
export function conversationRows(
  turns: SessionTurn[],
  timelines: Record<string, Timeline>,
  open: Record<string, boolean>,
): Row[] {
  let fold: (Row & { kind: 'replaced' }) | undefined;
  return turns.flatMap((turn) => {
    const own = () => turnRows(turn, timelines[turn.turn_id], turn === turns.at(-1));
    if (!turn.receipt?.replaced_by) {
      fold = undefined;
      return own();
    }
    const start = fold
      ? []
      : [(fold = { key: `${turn.turn_id} replaced`, kind: 'replaced', turn, count: 0 })];
    fold.count++;
    return open[fold.key] ? [...start, ...own()] : start;
  });
}
