import { constants, lstatSync } from 'node:fs';
import { ifPresent, namesIn } from '../real-path.ts';
import { processIds } from './table.ts';

/** On Linux, the link in /proc to each file that a wanted process has open for writing. Other users' cannot be read. */
export function* writingDescriptors(isWanted: (pid: string) => boolean) {
  for (const pid of processIds()) {
    if (!isWanted(pid)) continue;
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const location = `/proc/${pid}/fd/${descriptor}`;
      // The link's own mode says how the file was opened.
      if (ifPresent(() => lstatSync(location).mode & constants.S_IWUSR)) yield { pid, location };
    }
  }
}
