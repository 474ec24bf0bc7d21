import { homedir, tmpdir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, relative, sep } from 'node:path';
import type { ChildEnvironment } from '../../platform/environment.ts';
import {
  chimeraFolders,
  isInside,
  launcherCache,
  packageRoot,
  userConfigFile,
} from '../../platform/paths.ts';
import { namesIn, realPath, resolvingOnce, smallFileText, statIfPresent } from '../../platform/real-path.ts';
import { type ChildPolicy, meantPath, seenPath } from '../policy.ts';
import { AGENTS } from './agents/known-agents.ts';
import { shareCaches } from './caches.ts';
import { cloudLogin } from './agents/cloud-logins.ts';
import { hideCredentials } from './credentials.ts';
import { whatToCreate } from './missing-paths.ts';
import { isBareRepository } from './narrowest-path.ts';
import { hideOtherProjects } from './other-projects.ts';
import { settingsIn } from './git/repository.ts';
import { Rules } from './rules.ts';
import { hideSockets } from './sockets.ts';
import { openWorkspaceRules, projectSettings } from './workspace-rules.ts';
import { separateHistory } from './task-view.ts';

/** Removable drives, and the programs and drivers of NixOS. */
const FILES_IN_RUN = ['/run/media', '/run/current-system', '/run/opengl-driver'];

const SSH_INCLUDES = '/etc/ssh/ssh_config.d';

const realPaths = (paths: string[]) => paths.flatMap((path) => (isAbsolute(path) && realPath(path)) || []);

/**
 * What a child under this policy can reach. Where two steps name the same path, the later one decides.
 * The steps look at the disk through real-path.ts, which is how the file rules know when to ask again.
 */
export const reachOf = (policy: ChildPolicy, environment: ChildEnvironment, argv: string[] = []) =>
  resolvingOnce(() => buildRules(policy, environment, argv));

function buildRules(policy: ChildPolicy, environment: ChildEnvironment, argv: string[]): Rules {
  const rules = new Rules();
  makeTempPrivate(rules, policy);
  shareCaches(rules, policy);
  for (const [key, agent] of Object.entries(AGENTS)) {
    if (key === policy.agent) {
      agent.share(rules);
      continue;
    }
    for (const path of agent.logins()) rules.set(path, 'hidden', 'login');
    rules.hideTarget(agent.keyFile(), policy.workspace);
  }
  separateHistory(rules, policy);
  hideCredentials(rules, environment, policy.workspace);
  const ownFolders = realPaths(Object.values(chimeraFolders()));
  for (const folder of ownFolders) rules.set(folder, 'hidden', 'chimera', { create: true });
  rules.hideTarget(userConfigFile(), policy.workspace);

  rules.drop(policy.workspace, ({ subject }) => subject === 'cache');
  const settings = [
    // An agent's own settings may be links into the workspace, as with a repository of dotfiles.
    ...rules.list().flatMap(({ subject, path }) => (subject === 'settings' ? path : [])),
    userConfigFile(),
    ...openWorkspaceRules(rules, policy),
    ...projectSettings(policy),
  ];
  const mayOpen = (path: string) => rules.at(path).subject !== 'chimera';
  const { allow_read, allow_write, allow_socket } = policy.allow;
  const opened = realPaths(allow_write.map((path) => meantPath(policy, path))).filter(mayOpen);
  for (const path of opened) {
    // What is writable on the host needs no stand-in below it.
    rules.drop(path, ({ subject }) => subject === 'cache' || subject === 'agent');
    rules.set(path, 'write', 'allowed', { create: whatToCreate(path) });
    // A push needs no hooks, and they would run at the user's next one.
    if (isBareRepository(path)) settings.push(...settingsIn(path));
  }
  for (const path of realPaths(settings)) if (!opened.includes(path)) rules.protect(path, 'settings');
  for (const cache of realPaths([launcherCache()])) protectCache(rules, cache);

  const pointedTo = environment.forwarded.map((name) => environment.variables[name]!);
  const readable = realPaths([...allow_read, ...pointedTo, ...cloudLogin(policy).paths]).filter(mayOpen);
  const allowed = new Set([...opened, ...readable]);
  const linked = rules.list().flatMap(({ linkedFrom = '', path }) => (allowed.has(linkedFrom) ? path : []));
  for (const path of [...readable, ...linked]) {
    const { access, subject } = rules.at(path);
    if (access === 'hidden' || subject === 'temp') rules.set(path, 'read', 'allowed');
  }
  for (const path of realPaths(allow_socket).filter(mayOpen)) rules.set(path, 'read', 'allowed');

  for (const added of policy.addedFolders ?? []) addFolder(rules, added);
  // With a source of its own, a link that was put there is not followed.
  if (policy.gitTrace) rules.set(policy.gitTrace, 'write', 'temp', { source: policy.gitTrace });

  const named = argv.flatMap((arg) => [arg, ...arg.split(/[\s'"=;:,()<>|&]+/)]).filter(isAbsolute);
  showNeeded(rules, policy, environment, named);
  showPrograms(rules, argv[0], environment);
  showSshConfig(rules);
  hideOtherProjects(rules, policy, environment.variables);
  hideSockets(rules, named);
  return rules;
}

/** It holds code that Chimera runs, so no allowance opens it, nor a path in it. */
function protectCache(rules: Rules, cache: string): void {
  const { access, path } = rules.at(cache);
  rules.drop(cache, ({ subject }) => subject === 'allowed');
  if (access === 'write' || path === cache) rules.set(cache, 'read', 'chimera', { create: true });
}

/** Nothing can be mounted in a read-only folder, so its parent is laid out anew. */
function addFolder(rules: Rules, { path, source }: { path: string; source: string }): void {
  const parent = join(realPath(dirname(dirname(path))) ?? dirname(dirname(path)), basename(dirname(path)));
  if (rules.at(dirname(parent)).access !== 'scratch') return;
  rules.set(parent, 'scratch', 'agent', { source });
  for (const name of namesIn(parent)) rules.show(join(parent, name), 'agent');
  rules.set(join(parent, basename(path)), 'read', 'agent', { source });
}

function makeTempPrivate(rules: Rules, { workspace }: ChildPolicy): void {
  for (const folder of realPaths(['/tmp', '/var/tmp', tmpdir()]))
    if (!isInside(workspace, folder) && folder !== realPath(homedir())) rules.set(folder, 'scratch', 'temp');
  // The host's services listen here.
  for (const folder of realPaths(['/run', process.env.XDG_RUNTIME_DIR ?? '']))
    rules.set(folder, 'scratch', 'socket');
  for (const path of FILES_IN_RUN) if (statIfPresent(path)) rules.show(path, 'system');
  // Some containers make /tmp the home folder, which is not the child's to write or to lose.
  if (realPath(tmpdir()) === realPath(homedir())) rules.variables.TMPDIR = '/var/tmp';
}

/** Brings back, read-only, what the child needs from the temp folders that were just emptied. */
function showNeeded(rules: Rules, policy: ChildPolicy, { variables }: ChildEnvironment, named: string[]) {
  const own = realPaths([packageRoot(), dirname(dirname(process.execPath)), homedir()]);
  for (const path of own) {
    const rule = rules.at(path);
    if (rule.subject === 'chimera' && rule.path !== path) rules.set(path, 'read', 'system');
  }
  const inVariables = Object.entries(variables)
    .filter(([name]) => !/^(OLD)?PWD$|^TMUX$|_SOCK$/.test(name))
    .flatMap(([, value]) => value.split(delimiter));
  const needed = [...new Set([seenPath(policy, policy.workspace), ...own, ...named, ...inVariables])].filter(
    (path) => isAbsolute(path) && statIfPresent(path),
  );
  const temps = rules.list().filter(({ subject }) => subject === 'temp');
  for (const path of new Set([...needed, ...realPaths(needed)])) {
    const temp = temps.findLast((rule) => isInside(rule.path, path));
    if (!temp || temp.path === path) continue;
    // The whole folder at the top, since a program loads files from beside and above itself.
    const top = join(temp.path, relative(temp.path, path).split(sep)[0]!);
    if (rules.at(top) === temp) rules.show(top, 'system');
  }
}

/** Name lookup and PATH can lead into /run, and a program can be installed beside another agent's login. */
function showPrograms(rules: Rules, program: string | undefined, { variables }: ChildEnvironment): void {
  const paths = [...realPaths(['/etc/resolv.conf']), ...(variables.PATH?.split(delimiter) ?? [])];
  for (const path of [...paths, ...realPaths([program ?? ''])].filter(isAbsolute)) {
    const rule = rules.at(path);
    const covered = rule.subject === 'socket' || rule.subject === 'login';
    if (covered && rule.path !== path) rules.show(path, 'system');
  }
}

/** In a user namespace root's files seem to be nobody's, and ssh refuses to include those. So it gets copies. */
function showSshConfig(rules: Rules): void {
  const included = namesIn(SSH_INCLUDES).map((name) => join(SSH_INCLUDES, name));
  for (const path of [...included, '/etc/crypto-policies/back-ends/openssh.config']) {
    const text = statIfPresent(path)?.uid !== process.getuid?.() && smallFileText(path);
    if (text && rules.at(realPath(path)!).subject === 'system') rules.set(path, 'read', 'system', { text });
  }
}
