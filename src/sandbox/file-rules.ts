import { isAbsolute, relative, sep } from 'node:path';
import { quoteArgument } from '../platform/argv.ts';
import { cacheByLookups } from '../platform/cache-by-lookups.ts';
import { isInside, isPlainWindowsPath } from '../platform/paths.ts';
import { realPath } from '../platform/real-path.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { sentence } from '../platform/sentence.ts';
import { otherProjects } from './confinement/other-projects.ts';
import { keyFiles } from './keys/find-keys.ts';
import { Placeholders } from './keys/placeholders.ts';
import { type ChildPolicy, meantPath } from './policy.ts';
import { reachOf } from './confinement/policy-rules.ts';
import { describeRule, type Rule, type Rules } from './confinement/rules.ts';
import { readPlainFile } from './confinement/small-files.ts';
import { policyEnvironment } from './confinement/variables.ts';

export type FileAccess = { allowed: true; realPath: string } | Refusal;

interface Refusal {
  allowed: false;
  /** `outside`: nothing guards the path, but it is not the child's to reach. */
  why: 'hidden' | 'read_only' | 'outside';
  realPath: string;
  reason: string;
  fix: string;
}

// Read from here, these would be Chimera's own environment, memory and input.
const KERNEL_FOLDERS = ['/proc', '/dev'];

/** The sandbox's rules for a file that Chimera itself opens on a child's behalf. Open `realPath`, not `path`. */
export function checkFileAccess(policy: ChildPolicy, path: string, access: 'read' | 'write'): FileAccess {
  return fileRules(policy)(path, access);
}

// Building the rules takes milliseconds, and an agent may ask thousands of times.
const keptRules = new WeakMap<ChildPolicy, () => Rules>();

function currentRules(policy: ChildPolicy): Rules {
  const build = () => reachOf({ ...policy, writableRegion: undefined }, policyEnvironment(policy));
  if (!keptRules.has(policy)) keptRules.set(policy, cacheByLookups(build));
  return keptRules.get(policy)!();
}

/** `checkFileAccess` for many paths at one moment. */
export function fileRules(policy: ChildPolicy): (path: string, access: 'read' | 'write') => FileAccess {
  const rules = currentRules(policy);
  return (path, access) => {
    const absolute = isAbsolute(path) ? path : policy.cwd + sep + path;
    const isValid =
      !path.includes('\0') &&
      (process.platform !== 'win32' || isPlainWindowsPath(absolute, policy.workspace));
    const real = isValid ? realPathFor(policy, absolute) : null;
    const refuse = ([why, reason]: Objection, fix: string): Refusal => ({
      allowed: false,
      why,
      realPath: real ?? path,
      reason,
      fix,
    });
    if (!real)
      return refuse(['hidden', 'It is not a valid path, or its links form a loop.'], 'Use another path.');
    const ruled = access === 'write' ? rules.forWriting(real) : rules.at(real);
    const rule: Rule = holdsKeys(ruled, real, policy)
      ? { path: real, access: 'hidden', subject: 'credentials' }
      : ruled;
    if (rule.subject === 'system' && KERNEL_FOLDERS.some((folder) => isInside(folder, real)))
      return refuse(['hidden', 'It is a device or a process, not a file.'], 'Use another path.');
    const objection = access === 'read' ? objectToRead(rule, policy) : objectToWrite(rule, real, policy);
    if (!objection) return { allowed: true, realPath: real };
    if (rule.subject === 'chimera') return refuse(objection, 'No option opens it.');
    const target = rule.subject === 'settings' ? rule.path : real;
    return refuse(objection, sentence`To allow it: --allow-${access} ${quoteArgument(target)}`);
  };
}

/** Beyond the mounts: a file of which the agent has a copy with placeholders, and a secret file at any depth. */
function holdsKeys({ subject }: Rule, path: string, policy: ChildPolicy): boolean {
  if (subject === 'allowed' || isInside(policy.workspace, path)) return false;
  if (subject === 'system' && isSecretFile(path) && otherProjects(policy, {}).isSecret(path)) return true;
  if (!policy.agent || !keyFiles(policy.agent).some((file) => realPath(file) === path)) return false;
  const text = readPlainFile(path) ?? '';
  return new Placeholders(policy, policyEnvironment(policy).variables).toChild(text) !== text;
}

/** In a task, the workspace's path means the task's folder, also where a link names it. */
function realPathFor(policy: ChildPolicy, path: string) {
  const real = realPath(meantPath(policy, path));
  const meant = real && meantPath(policy, real);
  if (meant === real) return real;
  const again = realPath(meant!);
  return again && meantPath(policy, again) === again ? again : null;
}

type Objection = [why: Refusal['why'], reason: string];

const holds = (rule: Rule) => sentence`It holds ${describeRule(rule)}.`;

function objectToRead(rule: Rule, { sandbox }: ChildPolicy): Objection | null {
  if (rule.access === 'hidden' || rule.subject === 'socket') return ['hidden', holds(rule)];
  return rule.subject === 'temp' && sandbox !== 'off'
    ? ['outside', "It is in the host's temp folder."]
    : null;
}

function objectToWrite(rule: Rule, path: string, { workspace }: ChildPolicy): Objection | null {
  if (rule.access === 'hidden') return ['hidden', holds(rule)];
  if (rule.subject === 'settings' || rule.subject === 'chimera') return ['read_only', holds(rule)];
  // No mount can guard a git folder that is yet to be made, but this can.
  const inGit = relative(rule.path, path)
    .split(sep)
    .some((name) => /^\.git[. ]*$/i.test(name));
  if (rule.subject === 'git' || inGit) return ['read_only', "It is one of git's own files."];
  const agentHistory = rule.subject === 'agent' && (rule.source ?? rule.path) === rule.path;
  const open = isInside(workspace, path) || rule.subject === 'allowed' || agentHistory;
  return open && rule.access === 'write' ? null : ['outside', 'It is outside the workspace.'];
}
