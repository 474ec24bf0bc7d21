import type { SpawnOptions } from 'node:child_process';
import { constants } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { isatty } from 'node:tty';
import { isDeepStrictEqual } from 'node:util';
import type { Receipt } from '../contract/receipt.ts';
import type { DevServer } from '../contract/task.ts';
import { checkLauncherArguments } from '../platform/argv.ts';
import { errorMessage, executorError } from '../platform/errors.ts';
import { isInside } from '../platform/paths.ts';
import { superviseTree, type Exit } from '../platform/processes/supervise.ts';
import { liveProcess } from '../platform/processes/table.ts';
import { newMarker } from '../platform/processes/tree.ts';
import { mayAccess, statIfPresent } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';
import { Findings } from './findings.ts';
import { prepareGitTrace } from './git-trace.ts';
import { Placeholders } from './keys/placeholders.ts';
import { devServers } from './network/dev-servers.ts';
import { filterProblem, PrivateNetwork, redirectLookups } from './network/private-network.ts';
import { watchRemotes } from './network/remote-hosts.ts';
import { hostPath, seenPath, type ChildPolicy, type FilteredPolicy } from './policy.ts';
import type { Launch } from './confinement/backends/backend.ts';
import { initOf, startLaunch, type Stdio } from './confinement/backends/launch.ts';
import { essentialMounts, type Mount, planMounts } from './confinement/backends/mounts.ts';
import { chooseBackend } from './confinement/backends/probe.ts';
import { reachOf } from './confinement/policy-rules.ts';
import { policyEnvironment } from './confinement/variables.ts';
import type { Root } from './write-log/places.ts';
import { probeWriteLog, takeWriteLog } from './write-log/probe.ts';
import type { WriteLog } from './write-log/write-log.ts';
import { repointedVariables } from '../checkouts/copies/repoint.ts';
import { withTaskView } from './confinement/task-view.ts';

export interface Child {
  log: WriteLog | null;
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
  /** When the program has ended, and all that it started with it. Its output may still be unread. */
  exited: Promise<Exit>;
  /** Asks the whole tree to end, then kills it. It is gone on return. */
  kill(): Promise<void>;
  /** The servers that listen in its own network. It has none where it shares the machine's. */
  servers(): DevServer[];
  /** The ports that it has opened so far are its own, and no such servers. */
  hasStarted(): void;
  facts: Pick<Receipt, 'sandbox' | 'env_forwarded' | 'env_withheld'>;
  /** Whether it has the environment and the sandbox that a child started now under `policy` would get. */
  suits(policy: ChildPolicy): boolean;
}

export interface ChildOptions {
  stdio: Stdio[number] | Stdio;
  /** Set on top of the filtered environment. */
  env?: Record<string, string>;
  /** For cmd.exe, which does not read the quoting that other Windows programs do. */
  verbatim?: boolean;
  /** Gets the child's write log, where it can have one. Its writes to the workspace wait for `log.record`. */
  onLog?(log: WriteLog): void;
}

/** The one way that Chimera starts a child. */
export async function spawnChild(argv: string[], asked: ChildPolicy, options: ChildOptions): Promise<Child> {
  const backend = await chooseBackend(asked.sandbox, asked.workspace);
  const placed = backend?.name === 'bubblewrap' ? asked : movedIntoCopy(asked);
  // A trace that is not this user's alone gets no rule in the sandbox either.
  const policy =
    !placed.gitTrace || prepareGitTrace(placed.gitTrace) ? placed : { ...placed, gitTrace: undefined };
  const environment = policyEnvironment(policy);
  const trace = policy.gitTrace && { GIT_TRACE_REFS: policy.gitTrace };
  const cwd = seenPath(policy, policy.cwd);
  const repointed =
    policy.task?.mounted === false && repointedVariables(policy.task.origin, policy.workspace);
  const variables = { ...environment.variables, ...repointed, ...trace, PWD: cwd, ...options.env };
  const [name = '', ...args] = argv;
  const program = await findProgram(name, policy, variables);
  checkLauncherArguments(program, args, process.platform);

  const { stdio: given } = options;
  const stdio = Array.isArray(given) ? given : [given, given, given];
  const terminal = (stdio[0] === 'inherit' || stdio[0] === 0) && [0, 1, 2].some(isatty);
  const reach = () => reachOf(policy, { ...environment, variables }, [program, ...args]);
  const rules = backend && reach();
  // Without mounts the real workspace is in view, and it may lie in /tmp.
  if (asked.copy && !policy.copy) rules?.set(asked.workspace, 'read', 'system');
  const filtered = policy.network && policy.filter && !filterProblem(backend) && (policy as FilteredPolicy);
  const findKeys = () =>
    filtered && policy.agent ? new Placeholders(policy, environment.variables) : undefined;
  const keys = findKeys();
  if (rules && filtered) {
    redirectLookups(rules, variables);
    keys?.conceal(rules, variables);
  }
  const planned = rules ? withTaskView(planMounts(rules, policy), policy) : [];
  const mounted = new Set(essentialMounts(planned));
  const hasMounts = backend?.name === 'bubblewrap';
  // A private network uses the log too, to hear of each connection in time.
  const isLogged = rules && (options.onLog || filtered) && !(await probeWriteLog(backend.program));
  const findings = isLogged && options.onLog ? new Findings(policy, rules) : undefined;
  const mounts = findings?.showGitConfigs(planned, variables, hasMounts) ?? planned;
  const windows = process.platform === 'win32';
  const network = filtered ? new PrivateNetwork(filtered, keys) : undefined;
  const ready = isLogged ? undefined : network?.start().catch(() => {});
  const launch: Launch = rules
    ? backend.wrap(argv, {
        ...policy,
        cwd,
        rules,
        mounts,
        variables,
        terminal,
        network: policy.network && !network,
        hasGate: !!findings,
        ready,
        swap: keys,
        currentRules() {
          const current = reach();
          findKeys()?.concealFiles(current);
          return current;
        },
      })
    : { argv: windows ? [program, ...args] : argv, cwd: policy.cwd };

  let log: WriteLog | undefined;
  async function startLogged(first: string, rest: string[], spawnOptions: SpawnOptions) {
    log = await takeWriteLog();
    log.findings = findings;
    log.endsWithTree = !!launch.reportsInit;
    network?.follow(log);
    const gate = findings?.gateRules(launch.enforced ?? mounts, hasMounts);
    return log.spawn([first, ...rest], spawnOptions, findings ? loggedRoots(policy, mounts) : [], gate);
  }
  const start = isLogged ? startLogged : windows ? (await import('cross-spawn')).spawn : undefined;
  const endRemotesWatch =
    backend && watchRemotes(asked.filter?.workspace ?? asked.task?.origin ?? asked.workspace);
  function cleanUp() {
    endRemotesWatch?.();
    findings?.close();
    launch.cleanUp?.();
  }
  const marker = newMarker();
  // A child that shares the terminal must stay in its foreground group.
  const detached = !terminal && !windows;
  const env = { ...variables, [marker]: '1' };
  const spawnOptions = { env, detached, windowsHide: !terminal, windowsVerbatimArguments: options.verbatim };
  const supervised = await superviseTree(marker, {
    start: () => startLaunch(launch, stdio, spawnOptions, start),
    leadsGroup: detached,
    findInit: launch.reportsInit
      ? (child) => initOf(child).then((pid) => (network?.enter(pid), pid))
      : undefined,
  }).catch((error) => {
    cleanUp();
    void network?.close();
    throw executorError(
      'spawn_failed',
      sentence`Could not start ${name}: ${errorMessage(error)}`,
      'Check that it runs by itself.',
    );
  });

  const { child } = supervised;
  const exited = supervised.exited
    .finally(() => Promise.all([log?.finish(), network?.close()]))
    .finally(cleanUp);
  if (log) options.onLog?.(log);
  const neededMounts = () =>
    withTaskView(planMounts(reach(), policy), policy).filter(
      ({ access, path }) => access !== 'hidden' || !launch.keepsHidden?.(path),
    );

  return {
    log: (options.onLog && log) ?? null,
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    exited,
    kill: async () => void (await Promise.all([supervised.kill(), exited])),
    servers: () => devServers(network?.inbound?.ports() ?? []),
    hasStarted: () => network?.inbound?.markAsAgents(),
    facts: {
      sandbox: { active: backend !== null, backend: backend?.name ?? null },
      env_forwarded: environment.forwarded,
      env_withheld: environment.withheld.filter((withheld) => !(withheld in variables)),
    },
    suits: (next) =>
      // `exited` settles only once the log and the network have been closed.
      (!launch.reportsInit || liveProcess(child.pid!) !== undefined) &&
      isDeepStrictEqual(next, asked) &&
      isDeepStrictEqual(policyEnvironment(policy), environment) &&
      findKeys()?.fingerprint === keys?.fingerprint &&
      (!backend || essentialMounts(neededMounts()).every((mount) => mounted.has(mount))),
  };
}

/** What a snapshot holds and a child can write: the workspace, and its git folder if that lies outside. */
const loggedRoots = ({ workspace, copy = workspace, task }: ChildPolicy, mounts: Mount[]): Root[] => [
  ...(task?.mounted ? [{ path: '', onHost: copy, inSandbox: task.origin }] : []),
  { path: '', onHost: copy, inSandbox: workspace },
  ...mounts
    .filter(
      ({ source, subject, access }) => subject === 'git' && access === 'write' && !isInside(copy, source),
    )
    .map(({ path, source }) => ({ path: source, onHost: source, inSandbox: path })),
];

const movedIntoCopy = (policy: ChildPolicy): ChildPolicy => ({
  ...policy,
  workspace: hostPath(policy, policy.workspace),
  cwd: hostPath(policy, policy.cwd),
  copy: undefined,
  task: policy.task && { ...policy.task, mounted: false },
});

/** Looked up here, because a sandbox would report a missing program as just another exit code. */
async function findProgram(name: string, policy: ChildPolicy, env: Record<string, string>): Promise<string> {
  const { cwd } = policy;
  const isPath = /[\\/]/.test(name);
  let found: string | null | undefined;
  if (process.platform === 'win32') {
    const { findIn } = await import('../platform/find-program.ts');
    // It is usually spelt `Path`, and only `process.env` overlooks that.
    const folders = (env.PATH ?? process.env.PATH)?.split(delimiter) ?? [];
    found = findIn(folders, isPath ? resolve(cwd, name) : name);
  } else {
    const folders = isPath ? [cwd] : (env.PATH ?? '/usr/bin:/bin').split(delimiter);
    found = folders
      .map((folder) => resolve(cwd, folder, name))
      .find((path) => isProgram(hostPath(policy, path)));
  }
  if (found) return found;
  throw executorError(
    'program_not_found',
    isPath
      ? sentence`${name} is missing, or is not an executable file.`
      : sentence`There is no program "${name}" on PATH.`,
    isPath ? 'Check the path and its mode (chmod +x).' : 'Install it, or give its full path.',
  );
}

const isProgram = (path: string) => statIfPresent(path)?.isFile() && mayAccess(path, constants.X_OK);
