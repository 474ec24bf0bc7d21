import type { ChildPolicy } from '../../../sandbox/policy.ts';
import { reachOf } from '../run-calls.ts';
import type { Turn } from '../turn.ts';
import { sentence } from '../../../platform/sentence.ts';

/** The policy of a command or an MCP server: the write region as mounts, or nothing writable below full reach. */
export function childPolicy({ input: { policy, settings } }: Turn, network: boolean): ChildPolicy {
  const region = settings.write_region.length > 0 ? settings.write_region : undefined;
  return { ...policy, network, writableRegion: reachOf(settings) === 'workspace_shell' ? region : [] };
}

export const needsPerson = ({ sandboxed }: Turn) =>
  sandboxed ? undefined : sentence`No sandbox confines it.`;
