import { constants } from 'node:fs';
import { resolve } from 'node:path';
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

/** A path of a call, in a root or not. */
export interface Located {
  absolute: string;
  follows: boolean;
  target: Target | null;
  inSandbox?: string;
}

/** What a stopped call asks for, wherever that is. */
export interface Attempt extends Pick<Intent, 'effect' | 'exclusive' | 'exchanges'> {
  thread: number;
  creates: boolean;
  makesFolder: boolean;
  at: Located;
  to?: Located;
  from?: Located;
}

const AT_SYMLINK_NOFOLLOW = 0x100;
const AT_SYMLINK_FOLLOW = 0x400;
const RESOLVE_IN_ROOT = 0x10;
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

/** null if the call changes no file. Throws the system's error where the caller cannot be read. */
export function decodeCall(notification: Notification, call: Call, resolver: PathResolver): Attempt | null {
  const { thread } = notification;
  const { effect } = call;
  const flags = flagsOf(notification, call);
  if (effect === 'open' && !(flags & WRITE_FLAGS)) return null;
  const exclusive =
    effect === 'open' ? (flags & CREATE_NEW) === CREATE_NEW : effect === 'create' || effect === 'link';
  const noFollow = effect === 'open' ? constants.O_NOFOLLOW : AT_SYMLINK_NOFOLLOW;

  // With this among the `resolve` flags of `struct open_how`, the folder stands for `/`.
  const isRooted =
    call.name === 'openat2' &&
    readMemory(thread, notification.pointer(2), 24).readInt32LE(16) & RESOLVE_IN_ROOT;

  function locate({ folder, path }: Operand, follows: boolean): Located | undefined {
    const address = path === undefined ? 0n : notification.pointer(path);
    const named = address ? readPath(thread, address) : '';
    const given = isRooted ? resolve('/', named).slice(1) : named;
    const start = given.startsWith('/')
      ? null
      : descriptorPath(thread, folder === undefined ? AT_FDCWD : notification.int(folder));
    // A pipe or a socket.
    if (start?.startsWith('/') === false) return undefined;
    const absolute = start === null ? given : given ? `${start}/${given}` : start;
    const target = resolver.resolve(thread, absolute, follows);
    return { absolute, follows, target, inSandbox: given ? absolute : undefined };
  }

  const at = locate(call, !!call.follows && !exclusive && !(flags & noFollow));
  if (!at) return null;
  return {
    thread,
    effect,
    exclusive,
    creates: effect === 'open' && !!(flags & constants.O_CREAT),
    makesFolder: call.name.startsWith('mkdir'),
    exchanges: !!call.to && !!(flags & RENAME_EXCHANGE),
    at,
    to: call.to && locate(call.to, false),
    from: call.from && locate(call.from, !!(flags & AT_SYMLINK_FOLLOW)),
  };
}

/** null if it touches no logged file. No rename leaves a root. */
export function intentOf({ effect, exclusive, exchanges, at, to, from }: Attempt): Intent | null {
  const { target, inSandbox } = at;
  if (!target || (effect === 'rename' && !to?.target)) return null;
  return {
    effect,
    exclusive,
    exchanges,
    target,
    inSandbox,
    to: to?.target ?? undefined,
    from: from?.target ?? undefined,
  };
}
