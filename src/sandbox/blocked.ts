import { constants, existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Receipt } from '../contract/receipt.ts';
import type { Blocked } from '../contract/sandbox.ts';
import { quoteArgument } from '../platform/argv.ts';
import { NEVER_FORWARDED } from '../platform/environment.ts';
import { expandHome, isInside } from '../platform/paths.ts';
import { mayAccess, realPath, statIfPresent } from '../platform/real-path.ts';
import { plainText } from '../platform/terminal-text.ts';
import { sentence } from '../platform/sentence.ts';
import { type ChildPolicy, meantPath } from './policy.ts';
import { inHome, inXdg } from './confinement/home-folders.ts';
import { noteKind } from './confinement/missing-paths.ts';
import { isBroad, narrowestPath, type Opening } from './confinement/narrowest-path.ts';
import { chosenBackend } from './confinement/backends/probe.ts';
import { reachOf } from './confinement/policy-rules.ts';
import { describeRule, type Rule, type Rules } from './confinement/rules.ts';
import { dockerSocket } from './confinement/sockets.ts';
import { policyEnvironment } from './confinement/variables.ts';

type Allowance = [option: 'pass-env' | 'allow-read' | 'allow-write' | 'allow-socket', value: string];
interface Finding {
  reason: string;
  allowances: Allowance[];
}

const MAX_FINDINGS = 5;
const MAX_LINE = 1000;
const MAX_PATH_LINES = 200;
const PASSING_LINE = /^\s*(✔|✓|√|ok\b|PASS|# Subtest)|\bPASSED\b/;
const WANTS_VARIABLE =
  /missing|not (been )?(set|defined|found|provided|configured|present|available)|\bunset|unbound|undefined|require|\bneeds?\b|must |is empty|KeyError|NotPresent|\bno \w+_\w+|\bset (the )?\w+_\w+|without/i;
const WRITE_REFUSED = /EROFS|read-only file ?system|EBUSY|resource busy/i;
/** How Seatbelt and Landlock refuse a write, and also a read. */
const DENIED = {
  'sandbox-exec': /EPERM|not permitted/i,
  landlock: /EACCES|permission denied/i,
  bubblewrap: null,
};
const NO_NETWORK =
  /EAI_AGAIN|ENOTFOUND|ENETUNREACH|network is unreachable|(could not|couldn't) resolve host|temporary failure in name resolution/i;
const ABSENT = /ENOENT|no such file|nonexistent|cannot find module/i;
const NOT_THERE =
  /ENOENT|EACCES|ECONNREFUSED|no such file|permission denied|not permitted|refused|not found|(cannot|can't|could not|couldn't|unable to|failed to) (open|read|connect|find|load|access)|does not exist|nonexistent|missing/i;
const PATH =
  /'([^']*\/[^']*)'|"([^"]*\/[^"]*)"|[‘`]([^’`']*\/[^’`']*)[’`']|(?<![^\s'"`‘’:,=()[\]])([^\s'"`‘’:,=()[\]]*\/[^\s'"`‘’:,()[\]]+)/g;

/** Tools that fail for want of something hidden without naming it. */
const symptoms = (): { sign: RegExp; what: string; paths: string[]; variables?: RegExp }[] => [
  {
    sign: /Permission denied \(publickey|Host key verification failed|(connection to|connecting to) (your authentication )?agent|Couldn't (load public key|get agent socket)/,
    what: sentence`ssh keys and the ssh agent`,
    paths: [inHome('.ssh'), process.env.SSH_AUTH_SOCK ?? ''],
  },
  {
    sign: /gpg failed to sign|gpg: .*(No secret key|can't connect to the agent)/,
    what: sentence`GnuPG keys and their agent`,
    paths: [
      process.env.GNUPGHOME ?? inHome('.gnupg'),
      inHome('.gnupg/S.gpg-agent'),
      `/run/user/${process.getuid?.()}/gnupg/S.gpg-agent`,
    ],
  },
  {
    sign: /could not read Username|Authentication failed for|gh auth login/,
    what: sentence`git host credentials`,
    paths: [
      inHome('.git-credentials'),
      inXdg('CONFIG', 'git/credentials'),
      inXdg('CONFIG', 'gh'),
      inHome('.netrc'),
    ],
    variables: /^(GH|GITHUB|GITLAB)_TOKEN$/,
  },
  {
    sign: /\b(npm (error|ERR!) code (E40[13]|ENEEDAUTH)|ERR_PNPM_FETCH_40[13]|YN0041)\b/,
    what: sentence`registry credentials`,
    paths: [inHome('.npmrc'), inHome('.yarnrc.yml')],
    variables: /^(NPM_TOKEN|NPM_AUTH_TOKEN|NODE_AUTH_TOKEN)$/,
  },
  {
    sign: /Cannot connect to the Docker daemon|Could not find a (valid Docker environment|working container runtime)/,
    what: sentence`the Docker socket`,
    paths: [dockerSocket()],
  },
  {
    sign: /Unable to locate credentials|Could not load credentials from any providers/,
    what: 'AWS credentials',
    paths: [inHome('.aws')],
    variables: /^AWS_/,
  },
];

export interface Refusal {
  path: string;
  opening: Opening | null;
}

/** The writes that the log saw refused: each with its option, or without where none is narrow enough. */
export function explainRefusals(
  refusals: Refusal[],
  { workspace }: ChildPolicy,
  rules: Rules,
): Pick<Receipt, 'blocked' | 'refused_writes'> {
  const openings = refusals.flatMap(({ opening }) => opening ?? []);
  const byFolder = Map.groupBy(new Set(openings.map(({ path }) => path)), dirname);
  function widened(opening: Opening): Opening {
    const folder = dirname(opening.path);
    const isCrowded =
      byFolder.get(folder)!.length > 2 && !isBroad(folder, workspace) && !isInside(workspace, folder);
    return isCrowded
      ? { path: folder, kind: 'folder' }
      : (openings.find(({ path }) => isInside(path, folder)) ?? opening);
  }
  const findings = refusals.flatMap(({ path, opening }) =>
    opening ? offer(path, rules.at(path), widened(opening)) : [],
  );
  const reason = 'It is outside the workspace.';
  const unopened = refusals.flatMap(({ path, opening }) => (opening ? [] : { path, reason }));
  return { blocked: distinct(withOptions(findings, '--')), refused_writes: unopened.slice(0, MAX_FINDINGS) };
}

const withOptions = (findings: Finding[], prefix: string): Blocked[] =>
  findings.map(({ reason, allowances }) => ({
    reason,
    allow: allowances.map(([option, value]) => `${prefix}${option} ${quoteArgument(value)}`).join(' '),
  }));

const distinct = (blocked: Blocked[]) =>
  [...Map.groupBy(blocked, ({ allow }) => allow).values()].map(([first]) => first!).slice(0, MAX_FINDINGS);

/**
 * What a child's output shows it to have missed, of the things that really exist and were kept from it. The kernel
 * reports no reads, but the refused writes of a child that `isLogged` are not looked for here.
 */
export function explainBlocked(
  output: string,
  policy: ChildPolicy,
  who: 'executor' | 'verifier',
  { isLogged = false, backend = chosenBackend() } = {},
): Blocked[] {
  const lines = [...new Set(plainText(output).split('\n'))].filter(
    (line) => line.length <= MAX_LINE && !PASSING_LINE.test(line),
  );
  const environment = policyEnvironment(policy);
  const withheld = environment.withheld.filter((name) => name !== NEVER_FORWARDED && process.env[name]);
  let rules: Rules | undefined;
  const sandboxed = policy.sandbox !== 'off' && backend !== undefined;
  const reach = () => (sandboxed ? (rules ??= reachOf(policy, environment)) : undefined);

  const findings = [
    ...withheld.flatMap((name) => missedVariable(name, lines, who)),
    ...lines
      .filter((line) => line.includes('/') && (WRITE_REFUSED.test(line) ? !isLogged : NOT_THERE.test(line)))
      .slice(0, MAX_PATH_LINES)
      .flatMap((line) =>
        missedPaths(line, policy, who, reach(), isLogged || !backend ? null : DENIED[backend]),
      ),
    ...missedQuietly(lines.join('\n'), withheld, reach),
  ];
  const blocked = withOptions(findings, who === 'verifier' ? '--verifier-' : '--');
  if (sandboxed && !policy.network && lines.some((line) => NO_NETWORK.test(line)))
    blocked.push({
      reason: 'A command needed the network, which the sandbox keeps closed.',
      allow: '--allow-network',
    });
  return distinct(blocked);
}

function missedVariable(name: string, lines: string[], who: string): Finding[] {
  const word = new RegExp(`\\b${RegExp.escape(name)}\\b`);
  // A failed check often shows only its own source line. An agent also prints source that it merely reads.
  const lookup = new RegExp(`(env\\w*(\\.get)?[.[(]['"]?|\\$\\{?)${word.source}`, 'i');
  const wanted = lines.some(
    (line) => word.test(line) && (lookup.test(line) ? who === 'verifier' : WANTS_VARIABLE.test(line)),
  );
  const reason = sentence`The variable ${name} was withheld, as its name looks secret.`;
  return wanted ? [{ reason, allowances: [['pass-env', name]] }] : [];
}

function missedPaths(
  line: string,
  policy: ChildPolicy,
  who: string,
  rules: Rules | undefined,
  denied: RegExp | null,
): Finding[] {
  if (!rules) return [];
  // A shell starts its complaint with its own path.
  const complaint = line.replace(/^\S+: (?=.*\/)/, '');
  return [...complaint.matchAll(PATH)].flatMap((match) => {
    const named = (match[1] ?? match[2] ?? match[3] ?? match[4]!).replace(/\.$/, '');
    const path = realPath(meantPath(policy, resolve(policy.cwd, expandHome(named))));
    if (!path) return [];
    const rule = rules.at(path);
    const isClosed = rule.access === 'read' && (!statIfPresent(path) || mayAccess(path, constants.W_OK));
    if (!WRITE_REFUSED.test(line) && !(denied?.test(line) && isClosed))
      return rule.subject === 'temp' ? missedInTemp(path, line, rule) : missedRead(path, rules);
    // Husky's `git config` fails in every install, and that is not why tests fail.
    const expected = rule.subject === 'settings' ? who === 'verifier' : isInside(policy.workspace, path);
    if (expected || rule.access === 'write') return [];
    const need = /mkdir|directory/i.test(complaint) ? 'folder' : 'file';
    const opening = narrowestPath(path, need, rule, policy);
    return opening ? offer(path, rule, opening) : [];
  });
}

function offer(path: string, rule: Rule, opening: Opening): Finding {
  noteKind(opening);
  const why =
    rule.access === 'hidden' || rule.subject === 'settings'
      ? sentence`, as it holds ${describeRule(rule)}`
      : '';
  return {
    reason: sentence`The sandbox refused a write to ${path}${why}.`,
    allowances: [['allow-write', opening.path]],
  };
}

function missedRead(path: string, rules: Rules): Finding[] {
  const allowance = uncover(path, rules);
  const reason = sentence`The sandbox hides ${path}, as it holds ${describeRule(rules.at(path))}.`;
  return allowance ? [{ reason, allowances: [allowance] }] : [];
}

/** The child has a temp folder of its own, so it is told that what lies in the host's does not exist. */
function missedInTemp(path: string, line: string, temp: Rule): Finding[] {
  const stat = statIfPresent(path);
  if (path === temp.path || !(ABSENT.test(line) || stat?.isSocket())) return [];
  const creating =
    /cannot (create|touch)/i.test(line) && dirname(path) !== temp.path && existsSync(dirname(path));
  if (!stat && !creating) return [];
  const allowance: Allowance = creating
    ? ['allow-write', dirname(path)]
    : [stat!.isSocket() ? 'allow-socket' : 'allow-read', path];
  return [
    {
      reason: sentence`The sandbox has a temp folder of its own, without ${allowance[1]}.`,
      allowances: [allowance],
    },
  ];
}

/** The allowance that shows a path, if it exists and is hidden. */
function uncover(path: string, rules: Rules): Allowance | undefined {
  const { access, subject, linkedFrom } = rules.at(path);
  const stat = statIfPresent(path);
  const hidden = access === 'hidden' || subject === 'socket' || (subject === 'temp' && stat?.isSocket());
  if (!stat || !hidden || subject === 'chimera') return undefined;
  if (stat.isSocket()) return ['allow-socket', path];
  const target = linkedFrom ?? path;
  // GnuPG takes locks in its folder.
  return [existsSync(join(target, 'pubring.kbx')) ? 'allow-write' : 'allow-read', target];
}

function missedQuietly(text: string, withheld: string[], reach: () => Rules | undefined): Finding[] {
  return symptoms().flatMap(({ sign, what, paths, variables }) => {
    if (!sign.test(text)) return [];
    const rules = reach();
    const allowances: Allowance[] = [
      ...paths
        .map((path) => path && rules && uncover(realPath(path) ?? path, rules))
        .filter((found) => !!found),
      ...withheld.filter((name) => variables?.test(name)).map((name): Allowance => ['pass-env', name]),
    ];
    return allowances.length > 0
      ? [{ reason: sentence`A command needed ${what}, which Chimera withheld.`, allowances }]
      : [];
  });
}
