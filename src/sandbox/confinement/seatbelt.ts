import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Backend } from './backend.ts';
import type { Rule } from './rules.ts';

const quoted = (path: string) => `"${path.replace(/["\\]/g, '\\$&')}"`;
const below = (path: string) => `(subpath ${quoted(path)})`;

/** macOS has no mounts to give, so a scratch folder is the real one, and its protected entries stay denied. */
function ruleLines({ path, access, subject }: Rule): string[] {
  if (access === 'hidden') return [`(deny file-read-data file-write* ${below(path)})`];
  const writable =
    access === 'write' || (access === 'scratch' && (subject === 'agent' || subject === 'cache'));
  const lines = [
    `(allow file-read-data ${below(path)})`,
    `(${writable ? 'allow' : 'deny'} file-write* ${below(path)})`,
  ];
  if (subject === 'workspace' || subject === 'allowed')
    lines.push(`(allow network-outbound (remote unix-socket ${below(path)}))`);
  // As with a mount point, nothing else can take the folder's place.
  if (writable && (subject === 'git' || subject === 'cache' || subject === 'agent'))
    lines.push(`(deny file-write-unlink (literal ${quoted(path)}))`);
  return lines;
}

/** In this language the last matching rule decides, so rules come outermost first. */
export function seatbeltProfile(rules: Rule[], network: boolean): string {
  const ip = network ? '*:*' : 'localhost:*';
  return [
    '(version 1)',
    '(allow default)',
    '(deny file-write*)',
    '(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|fd/.*|dtracehelper)$"))',
    // TIOCSTI, and the two ways to have another program start something outside.
    '(deny file-ioctl (ioctl-command #x80017472))',
    '(deny appleevent-send lsopen)',
    '(deny network-outbound)',
    `(allow network-outbound (remote ip "${ip}"))`,
    ...(network ? ['(allow network-outbound (literal "/private/var/run/mDNSResponder"))'] : []),
    ...rules.flatMap(ruleLines),
  ].join('\n');
}

export const seatbelt = (program: string): Backend => ({
  name: 'sandbox-exec',
  program,
  wrap(argv, { rules, network, cwd }) {
    const temp = realpathSync(mkdtempSync(join(tmpdir(), 'chimera-')));
    rules.set(temp, 'write', 'allowed');
    return {
      argv: [program, '-p', seatbeltProfile(rules.list(), network), ...argv],
      cwd,
      env: { TMPDIR: temp, CLAUDE_CODE_TMPDIR: temp },
      cleanUp: () => rmSync(temp, { recursive: true, force: true }),
    };
  },
});
