import type { SandboxStatus } from '../../../contract/sandbox.ts';
import { errorMessage, usageError } from '../../../platform/errors.ts';
import { joinSentences, sentence } from '../../../platform/sentence.ts';
import type { ChildPolicy } from '../../policy.ts';
import { probeWriteLog } from '../../write-log/probe.ts';
import type { Backend } from './backend.ts';
import { bubblewrap, entryProblem } from './bubblewrap.ts';
import { enablingAdvice } from './enable-bubblewrap.ts';
import { findHostProgram } from '../host-programs.ts';
import { landlock } from './landlock.ts';
import { seatbelt } from './seatbelt.ts';
import { tryOrdinaryWork, tryWrites } from './probe-commands.ts';

/** `fix` is null only for a full sandbox. */
type Probed = { backend: Backend | null; fix: string | null };

const probes = new Map<string, Promise<string | null>>();
/** The programs of bubblewrap that could give a child a network of its own. */
const ownsNetwork = new Set<string>();
/** Those that could give it private folders too. */
const hasPrivateFolders = new Set<string>();
let chosen: Backend['name'] | undefined;

/** What the latest choice of a sandbox found. */
export const chosenBackend = () => chosen;

/** Why a backend does not work, or null. Only a success is kept, since the user may mend it while a server runs. */
async function problemOf(backend: Backend, workspace?: string): Promise<string | null> {
  async function probe() {
    const { name, program } = backend;
    for (const isPrivate of name === 'bubblewrap' ? new Set([!entryProblem(program), false]) : []) {
      if ((await tryWrites(bubblewrap(program, isPrivate), false)) !== null) continue;
      ownsNetwork.add(program);
      if (isPrivate) hasPrivateFolders.add(program);
      return null;
    }
    return (
      (await tryWrites(backend)) ??
      (backend.name === 'sandbox-exec' ? tryOrdinaryWork(backend, workspace) : null)
    );
  }
  if (!probes.has(backend.program)) probes.set(backend.program, probe().catch(errorMessage));
  const problem = await probes.get(backend.program)!;
  if (problem !== null) probes.delete(backend.program);
  return problem && sentence`${backend.name} does not work here (${problem}).`;
}

async function probeOnce(workspace?: string): Promise<Probed> {
  if (process.platform === 'darwin') {
    const backend = seatbelt('/usr/bin/sandbox-exec');
    const problem = await problemOf(backend, workspace);
    return { backend: problem ? null : backend, fix: problem };
  }
  if (process.platform !== 'linux')
    return { backend: null, fix: 'There is no sandbox for this system. On Windows, run Chimera in WSL 2.' };
  const program = findHostProgram('bwrap', workspace);
  const problem = program ? await problemOf(bubblewrap(program)) : 'Bubblewrap is not installed.';
  if (!problem)
    return {
      backend: {
        ...bubblewrap(program!, hasPrivateFolders.has(program!)),
        sharesNetwork: !ownsNetwork.has(program!),
      },
      fix: null,
    };
  const fallback = ['x64', 'arm64'].includes(process.arch) && !(await problemOf(landlock()));
  return { backend: fallback ? landlock() : null, fix: joinSentences(problem, enablingAdvice(program)) };
}

/** The probe runs once per process. Call this early, without waiting, to overlap it with other work. */
export async function sandboxStatus(workspace?: string): Promise<SandboxStatus> {
  const { backend, fix } = await probeOnce(workspace);
  return { available: backend !== null, backend: backend?.name ?? null, fix };
}

/** Why the workspace's children get no write log, or null if they get one. Like `sandboxStatus`, it can be called early. */
export async function writeLogProblem(
  setting: ChildPolicy['sandbox'],
  workspace?: string,
): Promise<string | null> {
  if (setting === 'off') return probeWriteLog(undefined);
  const [, { backend }] = await Promise.all([
    probeWriteLog(findHostProgram('bwrap', workspace)),
    probeOnce(workspace),
  ]);
  return probeWriteLog(backend?.program);
}

/** The sandbox that a child gets, if any. */
export async function chooseBackend(
  setting: ChildPolicy['sandbox'],
  workspace: string,
): Promise<Backend | null> {
  if (setting === 'off') return null;
  const { backend, fix } = await probeOnce(workspace);
  chosen = backend?.name;
  if (fix === null || setting === 'auto') return backend;
  throw usageError('sandbox_unavailable', 'A sandbox is required, and none works on this machine.', fix);
}
