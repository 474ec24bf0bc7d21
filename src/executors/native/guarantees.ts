import type { Guarantees } from '../../sandbox/guarantees.ts';

export const NATIVE_GUARANTEES: Guarantees = {
  kind: 'native',
  mediatesEverything: true,
  reportsToolCalls: true,
  agent: null,
};
