import { constants } from 'node:fs';
import { nameFromBytes } from '../../snapshots/names.ts';
import type { Call, Effect, Operand } from './calls.ts';
import { WRITE_FLAGS } from './filter.ts';
import { type Notification, readMemory } from './kernel.ts';
import type { Target } from './places.ts';
import { AT_FDCWD, descriptorPath, type PathResolver } from './resolve-path.ts';

/** What a stopped call is about to do to a logged file. */
export interface Intent {
  effect: Effect;
  target: Target;
  /** The path as the child sees it. Undefined where the call names the file by a descriptor. */
  inSandbox?: string;
  /** It fails if something is there. */
  exclusive: boolean;
  to?: Target;
  /** The file that gets a new hard link. */
  from?: Target;
  /** A rename that swaps its two names. */
  exchanges?: boolean;
}

const AT_SYMLINK_NOFOLLOW = 0x100;
const RENAME_EXCHANGE = 2;
const PATH_MAX = 4096;
const USUAL_PATH = 512;
const CREATE_NEW = constants.O_CREAT | constants.O_EXCL;

function readPath(thread: number, address: bigint): string {
  let bytes = readMemory(thread, address, USUAL_PATH);
  if (!bytes.includes(0)) bytes = readMemory(thread, address, PATH_MAX);
  return nameFromBytes(bytes.subarray(0, bytes.indexOf(0)));
}

function flagsOf(notification: Notification, { name, flags }: Call): number {
  if (name === 'creat') return constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC;
  // `struct open_how` begins with them.
  if (name === 'openat2') return readMemory(notification.thread, notification.pointer(2), 4).readInt32LE();
  return flags === undefined ? 0 : notification.int(flags);
}

/** null if the call touches no logged file. Throws the system's error where the caller cannot be read. */
export function decodeCall(notification: Notification, call: Call, resolver: PathResolver): Intent | null {
  const { thread } = notification;
  const { effect } = call;
  const flags = flagsOf(notification, call);
  if (effect === 'open' && !(flags & WRITE_FLAGS)) return null;
  const exclusive =
    effect === 'open' ? (flags & CREATE_NEW) === CREATE_NEW : effect === 'create' || effect === 'link';
  const noFollow = effect === 'open' ? constants.O_NOFOLLOW : AT_SYMLINK_NOFOLLOW;

  function locate({ folder, path }: Operand) {
    const address = path === undefined ? 0n : notification.pointer(path);
    const given = address ? readPath(thread, address) : '';
    const start = given.startsWith('/')
      ? null
      : descriptorPath(thread, folder === undefined ? AT_FDCWD : notification.int(folder));
    // A pipe or a socket.
    if (start?.startsWith('/') === false) return null;
    const absolute = start === null ? given : given ? `${start}/${given}` : start;
    const target = resolver.resolve(thread, absolute, !!call.follows && !exclusive && !(flags & noFollow));
    return target && { target, inSandbox: given ? absolute : undefined };
  }

  const found = locate(call);
  if (!found) return null;
  if (!call.to) return { effect, exclusive, ...found, from: call.from && locate(call.from)?.target };
  // Each root is a mount of its own, and no rename crosses a mount.
  const to = locate(call.to)?.target;
  return to ? { effect, exclusive, ...found, to, exchanges: !!(flags & RENAME_EXCHANGE) } : null;
}
