import { spawnSync } from 'node:child_process';
import { accessSync, readFileSync, statSync, unlinkSync } from 'node:fs';
import { ifPresent } from '../../../platform/real-path.ts';
import type { Backend, Confinement, Launch } from './backend.ts';
import { mirrorState } from '../agents/state-stand-in.ts';
import { foldCacheEntries, mayChangeKernel } from './mounts.ts';
import { PrivateFolders } from './private-folders.ts';
import { hostFilter } from './seccomp.ts';

const FIRST_INPUT = 3;
// Root works on files that others own. None of these gets past a read-only or covering mount.
const ROOT_CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN', 'CAP_SETFCAP'];
const ENV = '/usr/bin/env';
const IGNORE_KEYS = [ENV, '--ignore-signal=INT,QUIT'];
const HEED_KEYS = [ENV, '--default-signal=INT,QUIT', '--'];

/** A file until the private folders stand. Then bubblewrap makes a folder there, so it cannot go on without them. */
const UNFINISHED = '/dev/.private-folders';

export const bubblewrap = (program: string, hasPrivateFolders = false): Backend => ({
  name: 'bubblewrap',
  program,
  hasPrivateFolders,
  wrap: (argv, confinement) => wrap(program, argv, confinement, hasPrivateFolders),
});

let hasGlibc: boolean | undefined;

/** Why Chimera cannot work inside this program's sandboxes, as the network filter and private folders must. */
export function entryProblem(program: string): string | null {
  if (statSync(program).mode & 0o4000 && process.getuid!() !== 0)
    return 'The filter cannot work with a setuid bubblewrap.';
  hasGlibc ??= ifPresent(() => readFileSync('/proc/self/maps', 'latin1').includes('/libc.so.6')) ?? false;
  return hasGlibc && ['x64', 'arm64'].includes(process.arch)
    ? null
    : 'The filter needs glibc on x86-64 or arm64.';
}

function wrap(program: string, argv: string[], confinement: Confinement, hasPrivateFolders: boolean): Launch {
  const inputs: Launch['inputs'] = [];
  const send = (data: Uint8Array | Promise<Uint8Array>) => String(FIRST_INPUT + inputs.push(data) - 1);
  const args = ['--die-with-parent', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'];
  if (process.getuid!() === 0) args.push(...ROOT_CAPABILITIES.flatMap((name) => ['--cap-add', name]));
  if (!confinement.network) args.push('--unshare-net');
  if (confinement.ready) args.push('--block-fd', send(confinement.ready.then(() => Buffer.from('\n'))));
  const filter = hostFilter();
  args.push(...(filter ? ['--seccomp', send(filter)] : ['--new-session']));

  const allWritable = confinement.rules.at('/').access === 'write';
  args.push(allWritable ? '--bind' : '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc');
  if (mayChangeKernel()) args.push('--ro-bind', '/proc/sys', '/proc/sys');
  const folded = foldCacheEntries(confinement.mounts);
  const plan = hasPrivateFolders ? new PrivateFolders(confinement.rules, folded) : undefined;
  const mounts = plan?.mounts ?? folded;
  const mirrors: ReturnType<typeof mirrorState>[] = [];
  const copies = mounts.filter(({ copied }) => copied).map(({ source }) => source);
  for (const { path, source, access, isFolder, text, linkTo, mirror, copied } of mounts) {
    if (copied || path === '/') continue;
    if (mirror) {
      mirrors.push(mirrorState(path, mirror, copies, { ...confinement, hasMounts: true }));
      args.push('--bind', mirrors.at(-1)!.folder, path);
    } else if (text !== undefined) args.push('--ro-bind-data', send(Buffer.from(text)), path);
    else if (linkTo) args.push('--symlink', linkTo, path);
    else if (access === 'write')
      args.push(path.startsWith('/dev/') ? '--dev-bind-try' : '--bind-try', source, path);
    else if (access === 'read') args.push('--ro-bind-try', source, path);
    else args.push(...(isFolder ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path]));
  }
  // Last, since deeper mounts need their folders made first.
  for (const { path, access, isFolder } of mounts)
    if (access === 'hidden' && isFolder) args.push('--remount-ro', path);
  let next = FIRST_INPUT + inputs.length;
  const pauses = !!plan?.tops.length;
  if (pauses)
    args.push('--file', `${next++}`, UNFINISHED, '--file', `${next++}`, '/dev/.pause', '--dir', UNFINISHED);
  args.push('--chdir', confinement.cwd, '--info-fd', `${next}`, '--');

  const closers = mirrors.map(({ close }) => close);
  let isOver = false;
  async function pause(waiting: Promise<number | undefined>) {
    const [{ layOutFolders }, pid] = await Promise.all([import('./folder-layout.ts'), waiting]);
    if (!pid || isOver) return;
    const root = `/proc/${pid}/root/newroot`;
    accessSync(root + UNFINISHED);
    closers.push(layOutFolders(pid, root, plan!, confinement.currentRules));
    unlinkSync(root + UNFINISHED);
  }

  // Ctrl-C reaches the whole foreground group, and would end bubblewrap under a program that handles it.
  const shielded = confinement.terminal && canShieldFromKeys(program + argv[0]);
  const command = shielded ? [...IGNORE_KEYS, program, ...args, ...HEED_KEYS] : [program, ...args];
  return {
    argv: [...command, ...argv],
    cwd: '/',
    // A repository's folder may be private, and git would not look for it from one of the mounts in it.
    env: { ...(pauses && { GIT_DISCOVERY_ACROSS_FILESYSTEM: '1' }), ...confinement.rules.variables },
    inputs,
    pause: pauses ? pause : undefined,
    reportsInit: true,
    keepsHidden: plan?.keepsHidden,
    cleanUp() {
      isOver = true;
      for (const close of closers.splice(0)) close();
    },
  };
}

/** `env` takes a program with `=` in its path for a variable, and BusyBox's lacks these options. */
const canShieldFromKeys = (paths: string) =>
  !paths.includes('=') && spawnSync(ENV, HEED_KEYS.slice(1), { env: {}, stdio: 'ignore' }).status === 0;
