import { lineTotals } from '../../client/line-totals.ts';
import type { Receipt } from '../../contract/receipt.ts';

const ownChanges = ({ changes }: Receipt) => changes.filter(({ by }) => by !== 'verifier');

function verdictPlace({ verdict }: Receipt) {
  if (verdict.passes_only_changed_tests) return 2;
  return { passed: 0, none: 1, abstained: 1, failed: 3 }[verdict.state];
}

/** Whether it may be applied without anyone having looked at it. */
function isFit(attempt: Receipt, all: Receipt[]) {
  const { verdict, stopped_reason } = attempt;
  if (stopped_reason !== 'end_turn' || ownChanges(attempt).length === 0) return false;
  if (verdict.state === 'passed') return true;
  // A check can report failures and still exit with 0.
  if (verdict.checks.some(({ failing }) => failing?.length)) return false;
  // Where the checks could judge a rival, no verdict is a bad sign: the change may hang or break them.
  const checksWork = all.some((other) => ['passed', 'failed'].includes(other.verdict.state));
  return !checksWork && verdict.tampering.length === 0;
}

/** Best first: by verdict, then tampering, then size. Doing nothing is the smallest change, and comes last. */
export function rankAttempts(attempts: Receipt[]): { attempts: Receipt[]; winner: string | null } {
  const scored = attempts.map((attempt) => {
    const changes = ownChanges(attempt);
    const visible = changes.filter(({ ignored }) => !ignored);
    const { added, removed } = lineTotals(visible);
    const score = [
      Number(!isFit(attempt, attempts)),
      Number(changes.length === 0),
      verdictPlace(attempt),
      attempt.verdict.tampering.length,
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
  return { attempts: ranked, winner: best && isFit(best, attempts) ? best.turn_id : null };
}
