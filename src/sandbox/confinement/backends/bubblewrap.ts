import { spawnSync } from 'node:child_process';
import type { Backend, Confinement, Launch } from './backend.ts';
import { mirrorState } from '../agents/state-stand-in.ts';
import { foldCacheEntries, mayChangeKernel } from './mounts.ts';
import { keystrokeFilter } from './seccomp.ts';

const FIRST_INPUT = 3;
// Root works on files that others own. None of these gets past a read-only or covering mount.
const ROOT_CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN', 'CAP_SETFCAP'];
const ENV = '/usr/bin/env';
const IGNORE_KEYS = [ENV, '--ignore-signal=INT,QUIT'];
const HEED_KEYS = [ENV, '--default-signal=INT,QUIT', '--'];

export const bubblewrap = (program: string): Backend => ({
  name: 'bubblewrap',
  program,
  wrap: (argv, confinement) => wrap(program, argv, confinement),
});

function wrap(program: string, argv: string[], confinement: Confinement): Launch {
  const inputs: Launch['inputs'] = [];
  const send = (data: Uint8Array | Promise<Uint8Array>) => String(FIRST_INPUT + inputs.push(data) - 1);
  const args = ['--die-with-parent', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'];
  if (process.getuid!() === 0) args.push(...ROOT_CAPABILITIES.flatMap((name) => ['--cap-add', name]));
  if (!confinement.network) args.push('--unshare-net');
  if (confinement.ready) args.push('--block-fd', send(confinement.ready.then(() => Buffer.from('\n'))));
  const filter = keystrokeFilter();
  args.push(...(filter ? ['--seccomp', send(filter)] : ['--new-session']));

  const allWritable = confinement.rules.at('/').access === 'write';
  args.push(allWritable ? '--bind' : '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc');
  if (mayChangeKernel()) args.push('--ro-bind', '/proc/sys', '/proc/sys');
  const mounts = foldCacheEntries(confinement.mounts);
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
  args.push('--chdir', confinement.cwd, '--info-fd', String(FIRST_INPUT + inputs.length), '--');

  // Ctrl-C reaches the whole foreground group, and would end bubblewrap under a program that handles it.
  const shielded = confinement.terminal && canShieldFromKeys(program + argv[0]);
  const command = shielded ? [...IGNORE_KEYS, program, ...args, ...HEED_KEYS] : [program, ...args];
  return {
    argv: [...command, ...argv],
    cwd: '/',
    env: confinement.rules.variables,
    inputs,
    reportsInit: true,
    cleanUp: () => mirrors.forEach(({ close }) => close()),
  };
}

/** `env` takes a program with `=` in its path for a variable, and BusyBox's lacks these options. */
const canShieldFromKeys = (paths: string) =>
  !paths.includes('=') && spawnSync(ENV, HEED_KEYS.slice(1), { env: {}, stdio: 'ignore' }).status === 0;
