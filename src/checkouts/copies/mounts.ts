import { execFile } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** A way to get a mount namespace on this machine, and to lay a copy in it. */
export interface Mounter {
  /** Root needs no user namespace, and only without one can an overlay rename a folder of its base. */
  privileged: boolean;
  overlays: boolean;
}

/** `base` appears at `target`. With an overlay its changes go to `layer`; with none, to `base` unless read-only. */
export interface Mount {
  base: string;
  target: string;
  layer: string;
  readOnly?: boolean;
}

// The layer's folders go by short relative names, since overlay options cannot quote a comma or a colon.
const MOUNT_AND_RUN = `
while [ "$1" != -- ]; do
  case $1 in
    overlay,*) (cd "$4" && ln -sfn "$2" base && mount -t overlay -o "lowerdir=base,upperdir=upper,workdir=work\${1#overlay}" overlay "$3") ;;
    *) mount -o "$1" "$2" "$3" ;;
  esac || exit 125
  shift 4
done
shift
cd "$PWD" 2>/dev/null || cd /
exec "$@"`;

/** The start of a command line whose program alone sees these mounts. They end with it. */
export function mountPrefix({ privileged, overlays }: Mounter, mounts: Mount[]): string[] {
  const overlay = privileged ? 'overlay,redirect_dir=on' : 'overlay,userxattr';
  const steps = mounts.flatMap(({ base, target, layer, readOnly }) => {
    if (overlays) for (const name of ['upper', 'work']) mkdirSync(join(layer, name), { recursive: true });
    return [overlays ? overlay : readOnly ? 'bind,ro' : 'bind', base, target, layer];
  });
  const mount = ['/bin/sh', '-c', MOUNT_AND_RUN, 'sh', ...steps, '--'];
  if (privileged) return ['unshare', '--mount', ...mount];
  // Mounting takes a mapped root; the program then gets the user's own ids back.
  const self = ['unshare', '--user', `--map-user=${process.getuid!()}`, `--map-group=${process.getgid!()}`];
  return ['unshare', '--map-root-user', '--mount', ...mount, ...self];
}

/** The best way that really works in `folder`'s file system; null where there is none. */
export async function probeMounter(folder: string): Promise<Mounter | null> {
  if (process.platform !== 'linux') return null;
  const privileges = process.getuid!() === 0 ? [true, false] : [false];
  const ways = [true, false].flatMap((overlays) =>
    privileges.map((privileged) => ({ privileged, overlays })),
  );
  for (const [index, way] of ways.entries()) {
    const [base, target, layer] = ['base', 'target', 'layer'].map((name) =>
      join(folder, `${index}`, name),
    ) as [string, string, string];
    for (const made of [join(base, 'old/inner'), target]) mkdirSync(made, { recursive: true });
    // Replacing a folder of the base takes extended attributes, which not every file system has.
    const trial = ['/bin/sh', '-c', 'cd "$0" && rm -r old && mkdir old && test ! -e old/inner', target];
    const [program, ...args] = [...mountPrefix(way, [{ base, target, layer }]), ...trial];
    const worked = await promisify(execFile)(program!, args, { timeout: 10_000 }).catch(() => null);
    if (worked && existsSync(join(base, 'old/inner')) === way.overlays) return way;
  }
  return null;
}
