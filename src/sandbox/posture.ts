import { matchesGlob } from 'node:path';
import type { Posture } from '../contract/sandbox.ts';
import { isInside } from '../platform/paths.ts';
import type { Settings } from '../platform/settings.ts';
import type { Guarantees } from './guarantees.ts';
import { chooseBackend, sandboxStatus, writeLogProblem } from './confinement/backends/probe.ts';
import { findRepository } from './confinement/git/repository.ts';
import { filterProblem } from './network/private-network.ts';

type Facts = Omit<Posture, 'line'>;
type Powers = Pick<Facts, 'writes' | 'commands' | 'network' | 'requests' | 'taint_gate'>;
interface Situation {
  sandboxed: boolean;
  /** What a sandboxed child with a network gets. */
  network: 'listed' | 'open';
  /** Someone is there to answer. */
  interactive: boolean;
}

/** What holds for a turn, from what its executor can keep and from the probe; and the line that says it. */
export async function describePosture(
  guarantees: Guarantees,
  settings: Settings,
  workspace: string,
  { interactive }: { interactive: boolean },
): Promise<Posture> {
  const [logProblem, backend] = await Promise.all([
    writeLogProblem(settings.sandbox, workspace),
    chooseBackend(settings.sandbox, workspace),
  ]);
  const noFilter = settings.network === 'listed' && backend ? filterProblem(backend) : null;
  const network = backend && !noFilter ? settings.network : 'open';
  const situation = { sandboxed: backend !== null, network, interactive };
  const powers = guarantees.mediatesEverything
    ? mediatedPowers(settings, situation)
    : outsidePowers(guarantees, settings, situation);
  const facts: Facts = {
    executor: guarantees.kind,
    workspace,
    sandbox: { active: backend !== null, backend: backend?.name ?? null },
    sandbox_off: settings.sandbox === 'off',
    attribution: logProblem ? 'inferred' : 'observed',
    write_region: settings.write_region,
    also_writes: [...gitFolderOutside(workspace, powers), ...settings.allow_write],
    ...powers,
    no_filter: powers.network === 'open' ? noFilter : null,
  };
  // On macOS the cause is a command that failed in the sandbox, which the user cannot guess.
  const isBroken = !backend && !facts.sandbox_off && process.platform === 'darwin';
  const problem = isBroken ? ` ${(await sandboxStatus(workspace)).fix}` : '';
  return { line: postureLine(facts, guarantees) + problem, ...facts };
}

/** Commands can commit, so in a linked worktree or below the repository's root they write outside the workspace. */
function gitFolderOutside(workspace: string, { writes, commands }: Powers): string[] {
  const folder = writes === 'workspace' && commands === 'sandboxed' && findRepository(workspace)?.gitFolder;
  return folder && !isInside(workspace, folder) ? [folder] : [];
}

function answered(
  { permissions }: Settings,
  approval: string,
  { interactive }: Situation,
): Facts['requests'] {
  if (permissions === 'deny') return 'denied';
  if (permissions === 'allow' && approval !== 'always') return 'auto_approved';
  return interactive ? 'asked' : 'denied';
}

function outsidePowers({ kind }: Guarantees, settings: Settings, situation: Situation): Powers {
  // A program, and an agent's own UI, put no request to Chimera.
  const asks = kind === 'acp';
  return {
    writes: situation.sandboxed ? 'workspace' : 'anywhere',
    commands: situation.sandboxed ? 'sandboxed' : 'unconfined',
    network: situation.network,
    requests: asks ? answered(settings, settings.approval, situation) : 'none',
    taint_gate: !asks || settings.approval === 'never' ? 'none' : 'through_chimera',
  };
}

const namesShell = (glob: string) => matchesGlob('run_shell', glob);

function mediatedPowers(settings: Settings, situation: Situation): Powers {
  const { reach = 'workspace_shell', approval = settings.approval } = settings.posture ?? {};
  const hasShell =
    reach === 'workspace_shell' &&
    !settings.deny_tools?.some(namesShell) &&
    (settings.allow_tools?.some(namesShell) ?? true);
  const unsandboxed = situation.interactive ? 'each_approved' : 'none';
  const commands = !hasShell ? 'none' : situation.sandboxed ? 'sandboxed' : unsandboxed;
  const networked = commands === 'each_approved' || (commands === 'sandboxed' && settings.allow_network);
  return {
    writes: reach === 'read_only' ? 'none' : settings.write_region.length > 0 ? 'region' : 'workspace',
    commands,
    network: networked ? situation.network : 'closed',
    requests: answered(settings, approval, situation),
    taint_gate: approval === 'never' ? 'none' : 'everything',
  };
}

const REQUESTS: Record<Facts['requests'], string | null> = {
  auto_approved: 'Requests are approved automatically.',
  asked: 'Requests wait for your approval.',
  denied: 'Requests are denied.',
  none: null,
};
const ATTRIBUTION: Record<Facts['attribution'], string> = {
  observed: 'The kernel reports what the turn writes, so your own changes meanwhile stay yours.',
  inferred: "Who wrote is inferred, so your own changes meanwhile may count as the turn's.",
};
const LANDLOCK =
  "This is the lesser sandbox: /tmp is shared, and hooks, settings and the host's sockets are not safe from a hostile turn. See `chimera doctor`.";
const NETWORK = { open: 'open', listed: 'limited to listed hosts', closed: 'closed' };
const UNDO =
  'A snapshot is taken and the turn can be undone; undo does not reach a push, a remote database or a service.';

function postureLine(facts: Facts, { agent }: Guarantees): string {
  const native = facts.executor === 'native';
  const region = facts.write_region.join(', ');
  const gated = facts.taint_gate === 'everything' && facts.requests === 'auto_approved';
  return [
    native ? nativeReach(facts) : outsideReach(facts, agent !== null),
    facts.no_filter,
    !native && region && `Writes outside ${region} are ${regionOutcome(facts)}.`,
    gated ? 'Requests are approved automatically until untrusted content is read.' : REQUESTS[facts.requests],
    facts.sandbox.backend === 'landlock' && LANDLOCK,
    UNDO,
    ATTRIBUTION[facts.attribution],
  ]
    .filter(Boolean)
    .join(' ');
}

const regionOutcome = ({ executor }: Facts) =>
  executor === 'acp' ? 'refused if they pass through Chimera, else flagged' : 'flagged';

const places = ({ workspace, also_writes }: Facts) => [workspace, ...also_writes].join(' and ');

function outsideReach(facts: Facts, knownAgent: boolean): string {
  if (!facts.sandbox.active) return facts.sandbox_off ? 'The sandbox is off.' : 'No sandbox works here.';
  const own = facts.executor === 'acp' || knownAgent ? 'caches and agent state' : 'caches';
  return `Sandboxed by ${facts.sandbox.backend}: writes stay inside ${places(facts)} (and ${own}); the network is ${NETWORK[facts.network]}.`;
}

function nativeReach(facts: Facts): string {
  const region = facts.writes === 'region' ? `${facts.write_region.join(', ')} ` : '';
  const edits =
    facts.writes === 'none'
      ? `Reads ${facts.workspace}, edits nothing`
      : `Edits ${region}inside ${places(facts)}`;
  const commands = {
    none: 'runs no commands',
    sandboxed: `runs commands in the sandbox (${facts.sandbox.backend}) with the network ${NETWORK[facts.network]}`,
    each_approved: 'runs a command only if you approve it, as no sandbox confines it',
    unconfined: 'runs commands unconfined',
  }[facts.commands];
  return `${edits}, ${commands}.`;
}
