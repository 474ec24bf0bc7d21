import type { AgentKey } from '../contract/options.ts';
import type { ExecutorKind } from '../contract/receipt.ts';

/** What an executor can keep. The posture line and the receipt say no more than this. */
export interface Guarantees {
  kind: ExecutorKind;
  /** Every action passes through Chimera's gate, so the write region and the taint ledger always hold. */
  mediatesEverything: boolean;
  /** It reports each tool call, so a change made while none ran is not its own. */
  reportsToolCalls: boolean;
  /** It logs each of its changes as an operation itself, so any other change is someone else's. */
  logsOwnChanges?: true;
  /** The known agent whose variables and state its child gets. */
  agent: AgentKey | null;
}
