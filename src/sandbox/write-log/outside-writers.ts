import { ifPresent, namesIn } from '../../platform/real-path.ts';
import { linkTarget, lstatOf } from './places.ts';

const mountsOf = (pid: string) => ifPresent(() => linkTarget(`/proc/${pid}/ns/mnt`));

/** The files that this user's programs outside every sandbox have open for writing. A sandbox has mounts of its own. */
export function filesOpenOutside(): Set<string> {
  const ours = mountsOf('self');
  const files = new Set<string>();
  for (const pid of namesIn('/proc')) {
    if (!/^\d+$/.test(pid) || mountsOf(pid) !== ours) continue;
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      // The link's mode says how the file was opened.
      const file = (lstatOf(link)?.mode ?? 0) & 0o200 && ifPresent(() => linkTarget(link));
      if (file) files.add(file);
    }
  }
  return files;
}
