/**
 * What a call does to its path. `open` may write until the file is closed, `create` and `link` make a name,
 * `modify` changes the inode at once, and `touch` changes only its times.
 */
export type Effect = 'open' | 'create' | 'link' | 'remove' | 'rename' | 'modify' | 'touch';

/** Indexes of arguments. `folder` alone is a descriptor of the file itself; `path` alone starts at the working folder. */
export interface Operand {
  folder?: number;
  path?: number;
}

export interface Call extends Operand {
  name: string;
  effect: Effect;
  /** The argument with `O_*` flags for an open, `RENAME_*` flags for a rename, and `AT_*` flags otherwise. */
  flags?: number;
  /** It acts on the target of a link that ends the path, unless its flags say otherwise. */
  follows?: boolean;
  /** A rename's new name. */
  to?: Operand;
  /** The file that gets a new hard link. */
  from?: Operand;
}

export type Architecture = 'x64' | 'arm64';

export const SOCKET_CALLS = {
  x64: { socket: 41, connect: 42, listen: 50 },
  arm64: { socket: 198, connect: 203, listen: 201 },
};

const PATH = { path: 0 };
const AT = { folder: 0, path: 1 };
const DESCRIPTOR = { folder: 0 };
const follows = true;

type Row = [name: string, x64: number, arm64: number | null, effect: Effect, shape: Partial<Call>];

// `write`, `fallocate` and `mmap` are absent, since they need a descriptor that one of the opens here gave.
// So is `fchown`: snapshots keep no owners, and by a descriptor no hard link can be protected.
const ROWS: Row[] = [
  ['open', 2, null, 'open', { ...PATH, follows, flags: 1 }],
  ['creat', 85, null, 'open', { ...PATH, follows }],
  ['openat', 257, 56, 'open', { ...AT, follows, flags: 2 }],
  // Its flags are in the caller's memory, where a filter cannot look.
  ['openat2', 437, 437, 'open', { ...AT, follows }],
  ['mkdir', 83, null, 'create', PATH],
  ['mkdirat', 258, 34, 'create', AT],
  ['mknod', 133, null, 'create', PATH],
  ['mknodat', 259, 33, 'create', AT],
  ['symlink', 88, null, 'create', { path: 1 }],
  ['symlinkat', 266, 36, 'create', { folder: 1, path: 2 }],
  ['link', 86, null, 'link', { path: 1, from: PATH }],
  ['linkat', 265, 37, 'link', { folder: 2, path: 3, from: AT, flags: 4 }],
  ['unlink', 87, null, 'remove', PATH],
  ['rmdir', 84, null, 'remove', PATH],
  ['unlinkat', 263, 35, 'remove', AT],
  ['rename', 82, null, 'rename', { ...PATH, to: { path: 1 } }],
  ['renameat', 264, 38, 'rename', { ...AT, to: { folder: 2, path: 3 } }],
  ['renameat2', 316, 276, 'rename', { ...AT, to: { folder: 2, path: 3 }, flags: 4 }],
  ['truncate', 76, 45, 'modify', { ...PATH, follows }],
  ['ftruncate', 77, 46, 'modify', DESCRIPTOR],
  ['chmod', 90, null, 'modify', { ...PATH, follows }],
  ['fchmod', 91, 52, 'modify', DESCRIPTOR],
  ['fchmodat', 268, 53, 'modify', { ...AT, follows }],
  ['fchmodat2', 452, 452, 'modify', { ...AT, follows, flags: 3 }],
  ['chown', 92, null, 'modify', { ...PATH, follows }],
  ['lchown', 94, null, 'modify', PATH],
  ['fchownat', 260, 54, 'modify', { ...AT, follows, flags: 4 }],
  ['setxattr', 188, 5, 'modify', { ...PATH, follows }],
  ['lsetxattr', 189, 6, 'modify', PATH],
  ['fsetxattr', 190, 7, 'modify', DESCRIPTOR],
  ['setxattrat', 463, 463, 'modify', { ...AT, follows, flags: 2 }],
  ['removexattr', 197, 14, 'modify', { ...PATH, follows }],
  ['lremovexattr', 198, 15, 'modify', PATH],
  ['fremovexattr', 199, 16, 'modify', DESCRIPTOR],
  ['removexattrat', 466, 466, 'modify', { ...AT, follows, flags: 2 }],
  ['utime', 132, null, 'touch', { ...PATH, follows }],
  ['utimes', 235, null, 'touch', { ...PATH, follows }],
  ['futimesat', 261, null, 'touch', { ...AT, follows }],
  ['utimensat', 280, 88, 'touch', { ...AT, follows, flags: 3 }],
];

/** Every system call that can change a file, by its number. */
export const writingCalls = (architecture: Architecture) =>
  new Map(
    ROWS.flatMap(([name, x64, arm64, effect, shape]): [number, Call][] => {
      const number = architecture === 'x64' ? x64 : arm64;
      return number === null ? [] : [[number, { ...shape, name, effect }]];
    }),
  );
