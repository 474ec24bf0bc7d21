import type { Receipt } from '../contract/receipt.ts';
import type { Verdict } from '../contract/verdict.ts';

/** A turn's verdict is about the files as it left them. After a partial undo, or a run on later files, people see it as stale. */
export const shownVerdict = ({ verdict, rechecked, partly_undone }: Receipt): Verdict =>
  (rechecked || partly_undone) && verdict.state !== 'none' ? { ...verdict, stale: true } : verdict;
