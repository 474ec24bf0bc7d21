import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { realPath } from '../../../platform/real-path.ts';
import type { Backend } from './backend.ts';
import { inHome } from '../home-folders.ts';
import type { Rule } from '../rules.ts';
import { withoutMounts } from './without-mounts.ts';

const quoted = (path: string) => `"${path.replace(/["\\]/g, '\\$&')}"`;
const below = (path: string) => `(subpath ${quoted(path)})`;

function ruleLines({ path, access, subject }: Rule): string[] {
  if (access === 'hidden') return [`(deny file-read-data file-write* ${below(path)})`];
  const lines = [
    `(allow file-read-data ${below(path)})`,
    `(${access === 'write' ? 'allow' : 'deny'} file-write* ${below(path)})`,
  ];
  if (subject === 'workspace' || subject === 'allowed')
    lines.push(`(allow network-outbound (remote unix-socket ${below(path)}))`);
  // As with a mount point, nothing else can take the folder's place.
  if (access === 'write' && (subject === 'git' || subject === 'cache'))
    lines.push(`(deny file-write-unlink (literal ${quoted(path)}))`);
  return lines;
}

/** In this language the last matching rule decides, so rules come outermost first. */
export function seatbeltProfile(rules: Rule[], network: boolean): string {
  const ip = network ? '*:*' : 'localhost:*';
  return [
    '(version 1)',
    '(allow default)',
    '(deny file-write* file-mount file-unmount)',
    '(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|std(out|err)|fd/.*|dtracehelper)$"))',
    // F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that is open for reading, and a service writes preferences.
    '(deny system-fcntl (fcntl-command 80 110))',
    '(deny user-preference-write)',
    // TIOCSTI, and the ways to have another program start something outside.
    '(deny file-ioctl (ioctl-command #x80017472))',
    '(deny appleevent-send lsopen job-creation)',
    '(deny mach-lookup (global-name-prefix "com.docker.") (global-name-prefix "dev.kdrag0n.OrbStack"))',
    '(deny network-outbound)',
    `(allow network-outbound (remote ip "${ip}"))`,
    ...(network ? ['(allow network-outbound (literal "/private/var/run/mDNSResponder"))'] : []),
    ...rules.flatMap(ruleLines),
  ].join('\n');
}

/** Xcode's tools and `mktemp -t` ask the system for the user's temp and cache folders, whatever TMPDIR says. */
function systemFolders(): string[] {
  const user = /^(.*\/var\/folders\/[^/]+\/[^/]+)\/T(\/|$)/.exec(realPath(tmpdir()) ?? '')?.[1];
  return user ? [join(user, 'T'), join(user, 'C')] : [];
}

export const seatbelt = (program: string): Backend => ({
  name: 'sandbox-exec',
  program,
  wrap(argv, confinement) {
    const { rules, env, cleanUp } = withoutMounts(confinement);
    for (const folder of systemFolders()) rules.set(folder, 'write', 'temp');
    env.TMPPREFIX = join(env.TMPDIR!, 'zsh');
    if (confinement.agent === 'claude') {
      // Its login is a Keychain item that is named after its usual folder, where its refresh lock lies too.
      const folder = process.env.CLAUDE_SECURESTORAGE_CONFIG_DIR ?? process.env.CLAUDE_CONFIG_DIR ?? '';
      env.CLAUDE_SECURESTORAGE_CONFIG_DIR = folder;
      const state = folder || inHome('.claude');
      const names = [
        '.oauth_refresh.lock',
        '.oauth_refresh.lock.owner',
        '.storage-write.lock',
        '.credentials.json',
      ];
      for (const path of [
        inHome('Library/Keychains'),
        `${state}.lock`,
        ...names.map((name) => join(state, name)),
      ])
        rules.set(path, 'write', 'agent');
    }
    return {
      argv: [program, '-p', seatbeltProfile(rules.list(), confinement.network), ...argv],
      cwd: confinement.cwd,
      env,
      cleanUp,
    };
  },
});
