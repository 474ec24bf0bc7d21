// Vitest starts the largest files first, but a short file can be slow, and would then run alone at the end.
import { BaseSequencer } from 'vitest/node';

const SLOWEST = [
  'project/install',
  'sandbox/real-tools',
  'undo/git-reftable',
  'terminals/real-uis',
  'acp/real-agents',
  'soak/busy',
  'soak/server',
  'verifier/runners',
  'sandbox/real-agents',
  'tasks/kill',
  'turn/calls',
  'undo/renames',
  'undo/property',
  'verifier/workspaces',
  'history/upgrade',
  'web/agents',
  'sandbox/ordinary-work',
  'tasks/real-servers',
  'bridge/acpx',
  'limits/limits',
];

function rank({ moduleId }) {
  const place = SLOWEST.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return place === -1 ? SLOWEST.length : place;
}

export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
