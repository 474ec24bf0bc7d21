import { writingDescriptors } from '../../platform/processes/open-for-writing.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { linkTarget } from './places.ts';

const mountsOf = (pid: string) => ifPresent(() => linkTarget(`/proc/${pid}/ns/mnt`));

/** The files that programs outside every sandbox have open for writing. A sandbox has mounts of its own. */
export function filesOpenOutside(): Set<string> {
  const ours = mountsOf('self');
  const open = writingDescriptors((pid) => mountsOf(pid) === ours);
  return new Set(open.flatMap(({ location }) => [ifPresent(() => linkTarget(location)) ?? []].flat()));
}
