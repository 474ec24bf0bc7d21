// The sandbox where bubblewrap cannot start. Landlock only allows, and a right on a folder holds for all below it.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { entryFile, isInside } from '../../../platform/paths.ts';
import { ifPresent, namesIn } from '../../../platform/real-path.ts';
import type { Backend } from './backend.ts';
import type { LandlockRequest } from './landlock.entry.ts';
import { planMounts } from './mounts.ts';
import type { Rules } from '../rules.ts';
import { hostFilter, offlineFilter, truncateFilter } from './seccomp.ts';
import { withoutMounts } from './without-mounts.ts';

const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty', 'ptmx', 'pts', 'shm'].map(
  (name) => `/dev/${name}`,
);

/** To hide a path, all that lies beside it and beside each folder above it is allowed by name. */
function readablePaths(rules: Rules): string[] {
  const all = rules.list();
  // Root could read a disk's bytes.
  const closed = [...all.filter(({ access }) => access === 'hidden').map(({ path }) => path), '/dev/'];
  function around(path: string, hidden: string[]): string[] {
    const below = hidden.filter((each) => isInside(path, each));
    if (below.length === 0) return [path];
    if (path === '/dev' || below.includes(path) || !ifPresent(() => lstatSync(path))?.isDirectory())
      return [];
    return namesIn(path).flatMap((name) => {
      const entry = join(path, name);
      return around(
        entry,
        below.filter((each) => each.startsWith(entry)),
      );
    });
  }
  const tops = all.filter(
    ({ access, path }) => access === 'read' && closed.some((each) => path.startsWith(`${each}/`)),
  );
  return [
    ...around('/', closed),
    ...tops.flatMap(({ path }) =>
      around(
        path,
        closed.filter((each) => isInside(path, each)),
      ),
    ),
  ];
}

export const landlock = (): Backend => ({
  name: 'landlock',
  program: process.execPath,
  wrap(argv, confinement) {
    const { rules, env, cleanUp } = withoutMounts(confinement);
    const all = rules.list();
    const filters = [hostFilter(), confinement.network ? null : offlineFilter()];
    const request: LandlockRequest = {
      argv,
      read: readablePaths(rules),
      write: [...DEVICES, ...all.filter(({ access }) => access === 'write').map(({ path }) => path)],
      connect: all
        .filter(({ subject }) => subject === 'workspace' || subject === 'allowed')
        .map(({ path }) => path),
      filters: filters.flatMap((filter) => filter?.toString('base64') ?? []),
      truncateFilter: confinement.hasGate ? undefined : truncateFilter().toString('base64'),
      nodeOptions: confinement.variables?.NODE_OPTIONS,
    };
    return {
      argv: [process.execPath, entryFile('sandbox/confinement/backends/landlock.entry.ts')],
      cwd: confinement.cwd,
      // These options can name a file of the workspace, which would run before the sandbox is in force.
      env: { ...env, NODE_OPTIONS: '' },
      inputs: [Buffer.from(JSON.stringify(request))],
      enforced: planMounts(rules, { workspace: confinement.workspace }),
      cleanUp,
    };
  },
});
