// Makes a socket in another network namespace. A normal user must join the user namespace that owns it first, which
// the kernel refuses to a process with threads. So a short-lived process that shares our memory does it, as in
// `posix_spawn`. It can run no JavaScript, only C functions, which `makecontext` links into a chain.
import { closeSync, fstatSync } from 'node:fs';
import { checked, fixedBuffer, koffi, libc } from '../../platform/libc.ts';

const dlsym = libc.func('uintptr_t dlsym(void *, const char *)');
const getcontext = libc.func('int getcontext(void *)');
const makecontext = libc.func('void makecontext(void *, uintptr_t, int, long, long, long)');
const clone = libc.func('int clone(uintptr_t, uintptr_t, int, void *)');
const waitpid = libc.func('int waitpid(int, void *, int)');
const sigmask = libc.func('int pthread_sigmask(int, void *, void *)');
const socketpair = libc.func('int socketpair(int, int, int, void *)');
const recvmsg = libc.func('long recvmsg(int, void *, int)');
const ioctl = libc.func('int ioctl(int, ulong, void *)');

const [CLONE_VM, CLONE_VFORK, CLONE_NEWUSER, CLONE_NEWNET] = [0x100, 0x4000, 0x10000000, 0x40000000];
const [AF_UNIX, SOCK_DGRAM, SOCK_CLOEXEC, SOL_SOCKET, SCM_RIGHTS] = [1, 2, 0o2000000, 1, 1];
const [MSG_DONTWAIT, MSG_CMSG_CLOEXEC, WCLONE, SIG_SETMASK] = [0x40, 0x40000000, 0x80000000 | 0, 2];
const [NS_GET_USERNS, SIOCGSKNS] = [0xb701, 0x894c];
/** A `ucontext_t`, and the stack of its function after it. */
const [CONTEXT_BYTES, STEP_BYTES] = [8192, 65536];

type Step = [name: string, ...args: (number | bigint)[]];

const contexts: Buffer[] = [];
const firstStack = fixedBuffer(STEP_BYTES);
const [allSignals, earlierSignals] = [fixedBuffer(128).fill(0xff), fixedBuffer(128)];

/** Calls the functions in order in a new process, which has a copy of our descriptors. It has ended on return. */
function runInProcess(steps: Step[]) {
  const chain: Step[] = [...steps, ['_exit', 0]];
  while (contexts.length <= chain.length) contexts.push(fixedBuffer(STEP_BYTES));
  // Node's signal handlers must not run there.
  sigmask(SIG_SETMASK, allSignals, earlierSignals);
  try {
    for (const [index, [name, first = 0, second = 0, third = 0]] of chain.entries()) {
      const context = contexts[index]!;
      getcontext(context);
      // `uc_link`, then the start and the size of `uc_stack`.
      context.writeBigUInt64LE(koffi.address(contexts[index + 1]!), 8);
      context.writeBigUInt64LE(koffi.address(context) + BigInt(CONTEXT_BYTES), 16);
      context.writeBigUInt64LE(BigInt(STEP_BYTES - CONTEXT_BYTES), 32);
      makecontext(context, dlsym(null, name), 3, first, second, third);
    }
    const stackTop = koffi.address(firstStack) + BigInt(STEP_BYTES);
    const pid = clone(dlsym(null, 'setcontext'), stackTop, CLONE_VM | CLONE_VFORK, contexts[0]);
    waitpid(checked('clone', pid), null, WCLONE);
  } finally {
    sigmask(SIG_SETMASK, earlierSignals, null);
  }
}

/** A `msghdr` with no data, followed by the `cmsghdr` that carries one descriptor. */
const message = fixedBuffer(80);
const [CONTROL, DESCRIPTOR] = [56, 72];
const channel = new Int32Array(fixedBuffer(8).buffer);
checked('socketpair', socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, channel));

/** `namespace` is a descriptor of `/proc/PID/ns/net`. */
export function socketIn(namespace: number, domain: number, type: number, protocol = 0): number {
  message.fill(0).writeBigUInt64LE(koffi.address(message) + BigInt(CONTROL), 32);
  message.writeUInt32LE(24, 40);
  message.writeUInt32LE(20, CONTROL);
  message.writeInt32LE(SOL_SOCKET, CONTROL + 8);
  message.writeInt32LE(SCM_RIGHTS, CONTROL + 12);
  const owner = checked('NS_GET_USERNS', ioctl(namespace, NS_GET_USERNS, null));
  try {
    // Results are lost in the chain, so descriptor 0 is freed for the socket. Root's first step fails harmlessly.
    runInProcess([
      ['setns', owner, CLONE_NEWUSER],
      ['setns', namespace, CLONE_NEWNET],
      ['close', 0],
      ['socket', domain, type, protocol],
      ['sendmsg', channel[1]!, koffi.address(message)],
    ]);
  } finally {
    closeSync(owner);
  }
  checked('socket', recvmsg(channel[0], message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
  // With no room for another descriptor, the message comes without it.
  if (message.readUInt32LE(40) === 0) throw new Error('Too many files are open.');
  const socket = message.readInt32LE(DESCRIPTOR);
  if (belongsTo(socket, namespace)) return socket;
  closeSync(socket);
  throw new Error("The sandbox's network could not be entered.");
}

function belongsTo(socket: number, namespace: number) {
  const actual = ioctl(socket, SIOCGSKNS, null);
  if (actual < 0) return false;
  const isSame = fstatSync(actual).ino === fstatSync(namespace).ino;
  closeSync(actual);
  return isSame;
}
