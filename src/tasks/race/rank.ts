import { lineTotals } from '../../client/line-totals.ts';
import type { Receipt } from '../../contract/receipt.ts';

const ownChanges = ({ changes }: Receipt) => changes.filter(({ by }) => by !== 'verifier');

function verdictPlace({ verdict }: Receipt) {
  if (verdict.passes_only_changed_tests) return 2;
  return { passed: 0, none: 1, abstained: 1, pending: 1, failed: 3 }[verdict.state];
}

/** Whether it may be applied without anyone having looked at it. */
const isFit = (attempt: Receipt) =>
  attempt.verdict.state === 'passed' &&
  attempt.stopped_reason === 'end_turn' &&
  ownChanges(attempt).length > 0;

const provesItself = ({ verdict }: Receipt) => verdict.new_tests?.some(({ before }) => before === 'failed');

/**
 * Best first: by verdict, then tampering, then a new test that fails without the change, then size.
 * Doing nothing is the smallest change, and comes last.
 */
export function rankAttempts(attempts: Receipt[]): { attempts: Receipt[]; winner: string | null } {
  const scored = attempts.map((attempt) => {
    const changes = ownChanges(attempt);
    const visible = changes.filter(({ ignored }) => !ignored);
    const { added, removed } = lineTotals(visible);
    const score = [
      Number(!isFit(attempt)),
      Number(changes.length === 0),
      verdictPlace(attempt),
      attempt.verdict.tampering.length,
      Number(!provesItself(attempt)),
      // What was too large to count is not the smaller change.
      added === null ? Number.MAX_SAFE_INTEGER : added + removed!,
      visible.length,
    ];
    return { attempt, score };
  });
  const ranked = scored
    .sort((a, b) => a.score.map((value, index) => value - b.score[index]!).find(Boolean) ?? 0)
    .map(({ attempt }) => attempt);
  const [best] = ranked;
  return { attempts: ranked, winner: best && isFit(best) ? best.turn_id : null };
}
