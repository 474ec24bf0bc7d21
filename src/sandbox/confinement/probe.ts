import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import type { SandboxStatus } from '../../contract/sandbox.ts';
import { errorMessage, usageError } from '../../platform/errors.ts';
import { isInside } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import type { ChildPolicy } from '../policy.ts';
import { probeWriteLog } from '../write-log/probe.ts';
import type { Backend } from './backend.ts';
import { bubblewrap } from './bubblewrap.ts';
import { startLaunch } from './launch.ts';
import { planMounts } from './mounts.ts';
import { Rules } from './rules.ts';
import { seatbelt } from './seatbelt.ts';

type Probed = { backend: Backend; fix: null } | { backend: null; fix: string };

const PROBE_LIMIT_MS = 20_000;
const INSTALL = 'Install bubblewrap: `sudo apt install bubblewrap`, or `dnf` or `pacman -S` likewise.';
const probes = new Map<string, Promise<Probed>>();
let chosen = false;

/** Whether the latest choice of a sandbox found one. */
export const hasSandboxed = () => chosen;

/** A turn can write to PATH folders in its workspace (.venv/bin), so no sandbox is taken from there. */
const findBubblewrap = (workspace?: string) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !folder.includes('node_modules'))
    .filter((folder) => !workspace || !isInside(workspace, folder))
    .map((folder) => join(folder, 'bwrap'))
    .find((program) => existsSync(program));

async function probeOnce(workspace?: string): Promise<Probed> {
  const mac = process.platform === 'darwin';
  if (!mac && process.platform !== 'linux')
    return { backend: null, fix: 'There is no sandbox for this system. On Windows, run Chimera in WSL 2.' };
  const program = mac ? '/usr/bin/sandbox-exec' : findBubblewrap(workspace);
  if (!program) return { backend: null, fix: INSTALL };
  if (!probes.has(program)) probes.set(program, probe(mac ? seatbelt(program) : bubblewrap(program)));
  const probed = await probes.get(program)!;
  // The user may mend it while a server runs.
  if (!probed.backend) probes.delete(program);
  return probed;
}

async function probe(backend: Backend): Promise<Probed> {
  const problem = await tryWrites(backend).catch(errorMessage);
  if (problem === null) return { backend, fix: null };
  const advice =
    backend.name === 'bubblewrap'
      ? 'It needs user namespaces: allow them for bwrap (AppArmor, sysctl) or for this container.'
      : 'Run Chimera outside any other sandbox.';
  return { backend: null, fix: sentence`${backend.name} does not work here (${problem}). ${advice}` };
}

/** null when a write inside lands and a write outside does not; else what went wrong. */
async function tryWrites(backend: Backend): Promise<string | null> {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), 'chimera-probe-')));
  try {
    const inside = join(outside, 'workspace');
    mkdirSync(inside);
    const rules = new Rules();
    rules.set(outside, 'read', 'system');
    rules.set(inside, 'write', 'workspace');
    const launch = backend.wrap(['/bin/sh', '-c', 'echo > ../written; echo > written'], {
      rules,
      mounts: planMounts(rules, { workspace: inside }),
      workspace: inside,
      cwd: inside,
      network: true,
      terminal: false,
    });
    const child = await startLaunch(launch, ['ignore', 'ignore', 'pipe'], {
      env: {},
      timeout: PROBE_LIMIT_MS,
    });
    let stderr = '';
    child.stderr!.on('data', (chunk) => (stderr += chunk));
    await new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
    launch.cleanUp?.();
    if (existsSync(join(outside, 'written'))) return sentence`a write outside went through`;
    return existsSync(join(inside, 'written'))
      ? null
      : stderr.trim().split('\n')[0] || sentence`it ran nothing`;
  } finally {
    rmSync(outside, { recursive: true, force: true });
  }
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
  const [problem, { backend }] = await Promise.all([
    probeWriteLog(findBubblewrap(workspace)),
    probeOnce(workspace),
  ]);
  return backend ? problem : probeWriteLog(undefined);
}

/** The sandbox that a child gets, if any. */
export async function chooseBackend(
  setting: ChildPolicy['sandbox'],
  workspace: string,
): Promise<Backend | null> {
  if (setting === 'off') return null;
  const { backend, fix } = await probeOnce(workspace);
  chosen = backend !== null;
  if (backend || setting === 'auto') return backend;
  throw usageError('sandbox_unavailable', 'A sandbox is required, and none works on this machine.', fix);
}
