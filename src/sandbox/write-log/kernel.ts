// The system calls that Node lacks. Only the listener's thread loads this.
import { closeSync, constants, readSync } from 'node:fs';
import { constants as system } from 'node:os';
import { checked, fixedBuffer, koffi, lastError, libc } from '../../platform/libc.ts';
import type { Architecture } from './calls.ts';

const syscall = libc.func('long syscall(long, long, long, long)');
const prctl = libc.func('int prctl(int, ulong, ulong, ulong, ulong)');
const ioctl = libc.func('int ioctl(int, ulong, void *)');
const poll = libc.func('int poll(void *, ulong, int)');
const eventfd = libc.func('int eventfd(uint, int)');
const socketpair = libc.func('int socketpair(int, int, int, void *)');
const getsockopt = libc.func('int getsockopt(int, int, int, void *, void *)');
const getsockname = libc.func('int getsockname(int, void *, void *)');
const readProcess = libc.func('long process_vm_readv(int, void *, ulong, void *, ulong, ulong)');
const inotifyInit = libc.func('int inotify_init1(int)');
const inotifyAdd = libc.func('int inotify_add_watch(int, const char *, uint)');
const inotifyRemove = libc.func('int inotify_rm_watch(int, int)');

export const architecture = process.arch as Architecture;

const SECCOMP = { x64: 317, arm64: 277 }[architecture];
const IOCTL = { x64: 16, arm64: 29 }[architecture];
const PIDFD_OPEN = 434;
const PIDFD_GETFD = 438;
const IN_MODIFY = 2;
const IN_CLOSE_WRITE = 8;
const O_CLOEXEC = 0o2000000;

/** Filters this thread and all that it starts from now on, for good. Gives the listener's descriptor. */
export function installFilter(filter: Buffer): number {
  const [PR_SET_NO_NEW_PRIVS, SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE_RECV] = [38, 1, 8, 32];
  // `struct sock_fprog`, followed by the instructions that it points to.
  const program = fixedBuffer(16 + filter.length);
  const address = koffi.address(program);
  program.writeUInt16LE(filter.length / 8);
  program.writeBigUInt64LE(address + 16n, 8);
  filter.copy(program, 16);
  checked('prctl', prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  const listener = checked(
    'seccomp',
    syscall(SECCOMP, SET_MODE_FILTER, NEW_LISTENER | WAIT_KILLABLE_RECV, address),
  );
  // The buffer is used here, so it outlives the call above.
  program.fill(0);
  return listener;
}

/** Has each caller and the listener take turns on one CPU, or not. Kernels before 6.6 refuse it. */
export function setSyncWakeUp(listener: number, isOn: boolean) {
  const [SET_FLAGS, SYNC_WAKE_UP] = [0x40082104, 1];
  syscall(IOCTL, listener, SET_FLAGS, isOn ? SYNC_WAKE_UP : 0);
}

/** A call that waits for its answer: `struct seccomp_notif`. */
export class Notification {
  readonly #bytes = Buffer.allocUnsafe(80).fill(0);
  static readonly #reply = fixedBuffer(24);

  /** null if the caller was interrupted or killed first. */
  static receive(listener: number): Notification | null {
    const notification = new Notification();
    if (ioctl(listener, 0xc0502100, notification.#bytes) === 0) return notification;
    const error = lastError('seccomp');
    if (error.code === 'ENOENT' || error.code === 'EINTR') return null;
    throw error;
  }

  get thread() {
    return this.#bytes.readUInt32LE(8);
  }

  get number() {
    return this.#bytes.readInt32LE(16);
  }

  get architecture() {
    return this.#bytes.readUInt32LE(20);
  }

  int(argument: number) {
    return this.#bytes.readInt32LE(32 + 8 * argument);
  }

  pointer(argument: number) {
    return this.#bytes.readBigUInt64LE(32 + 8 * argument);
  }

  /** Lets the call go on, or fails it with `errno`. One that `isDone` succeeds without running. */
  answer(listener: number, errno = 0, isDone = false) {
    const reply = Notification.#reply;
    this.#bytes.copy(reply, 0, 0, 8);
    reply.writeInt32LE(-errno, 16);
    reply.writeUInt32LE(errno || isDone ? 0 : 1, 20);
    // It fails only if the caller was killed meanwhile.
    ioctl(listener, 0xc0182101, reply);
  }
}

const memory = fixedBuffer(4096);
const local = new BigUint64Array(fixedBuffer(16).buffer).fill(koffi.address(memory), 0, 1);
const remote = new BigUint64Array(fixedBuffer(16).buffer);

/** Up to `length` bytes of a process, which hold until the next call. */
export function readMemory(thread: number, address: bigint, length: number): Buffer {
  remote[0] = address;
  local[1] = remote[1] = BigInt(length);
  return memory.subarray(0, checked('process_vm_readv', readProcess(thread, local, 1, remote, 1, 0)));
}

/** Throws where the system forbids the call altogether, as some container profiles do. */
export const tryReadingMemory = () => void readMemory(process.pid, local[0]!, 1);

/** Waits until some of a fixed list of descriptors can be read. A negative one is passed over. */
export class Poller {
  readonly #entries: Int32Array;
  readonly #count: number;

  constructor(count: number) {
    this.#count = count;
    this.#entries = new Int32Array(fixedBuffer(8 * count).buffer);
  }

  wait(descriptors: number[], timeoutMs: number): boolean[] {
    const POLLIN = 1;
    for (const [index, descriptor] of descriptors.entries())
      this.#entries.set([descriptor, POLLIN], 2 * index);
    if (poll(this.#entries, this.#count, timeoutMs) < 0 && koffi.errno() !== system.errno.EINTR)
      throw lastError('poll');
    return descriptors.map((_, index) => this.#entries[2 * index + 1]! >>> 16 !== 0);
  }
}

/** Whether a short write would go through at once. */
export function hasRoom(descriptor: number): boolean {
  const POLLOUT = 4;
  const entry = Int32Array.of(descriptor, POLLOUT);
  return poll(entry, 1, 0) === 1 && entry[1]! >>> 16 === POLLOUT;
}

export const openEventCounter = () => checked('eventfd', eventfd(0, O_CLOEXEC));

/** Readable once the process has ended. */
export const openProcess = (pid: number) => checked('pidfd_open', syscall(PIDFD_OPEN, pid, 0, 0));

/** A descriptor of ours for what a process has open. */
export function copyDescriptor(pid: number, descriptor: number): number {
  const handle = openProcess(pid);
  try {
    return checked('pidfd_getfd', syscall(PIDFD_GETFD, handle, descriptor, 0));
  } finally {
    closeSync(handle);
  }
}

/** The `struct sockaddr` of a socket's own end. null unless it is a TCP socket. */
export function tcpSocketName(socket: number): Buffer | null {
  const [SOL_SOCKET, SO_PROTOCOL, TCP, MULTIPATH_TCP] = [1, 38, 6, 262];
  const [value, length] = [fixedBuffer(128), fixedBuffer(4)];
  length.writeUInt32LE(4);
  getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, value, length);
  if (![TCP, MULTIPATH_TCP].includes(value.readInt32LE())) return null;
  length.writeUInt32LE(value.length);
  return getsockname(socket, value, length) === 0 ? value : null;
}

/** The kind of pipe that Node itself gives a child. */
export function openSocketPair(): [number, number] {
  const [AF_UNIX, SOCK_STREAM] = [1, 1];
  const ends = new Int32Array(fixedBuffer(8).buffer);
  checked('socketpair', socketpair(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0, ends));
  return [ends[0]!, ends[1]!];
}

/** Tells when anyone writes to a watched file, and when they close it. */
export class FileEvents {
  /** -1 until the first watch, and where the user's inotify instances are used up. */
  descriptor = -1;
  readonly #events = Buffer.alloc(16 * 256);

  watch(file: number): number | undefined {
    if (this.descriptor < 0) this.descriptor = inotifyInit(O_CLOEXEC | constants.O_NONBLOCK);
    const watch = inotifyAdd(this.descriptor, `/proc/self/fd/${file}`, IN_MODIFY | IN_CLOSE_WRITE);
    return watch < 0 ? undefined : watch;
  }

  unwatch(watch: number) {
    inotifyRemove(this.descriptor, watch);
  }

  *read(): Generator<[watch: number, event: 'written' | 'closed']> {
    const events = this.#events;
    for (let length = events.length; length === events.length && this.#hasEvents();) {
      length = readSync(this.descriptor, events);
      // An event of a watched file has no name, and so a fixed size.
      for (let at = 0; at < length; at += 16) {
        const mask = events.readUInt32LE(at + 4);
        if (mask & (IN_MODIFY | IN_CLOSE_WRITE))
          yield [events.readInt32LE(at), mask & IN_MODIFY ? 'written' : 'closed'];
      }
    }
  }

  readonly #poller = new Poller(1);
  #hasEvents = () => this.descriptor >= 0 && this.#poller.wait([this.descriptor], 0)[0];

  close() {
    if (this.descriptor >= 0) closeSync(this.descriptor);
  }
}
