// Calls C functions in a namespace of a sandbox. A normal user must join the user namespace that owns it first, which
// the kernel refuses to a process with threads. So a short-lived process that shares our memory does it, as in
// `posix_spawn`. It can run no JavaScript, only C functions, which `makecontext` links into a chain.
import { closeSync } from 'node:fs';
import { nameToBytes } from '../snapshots/names.ts';
import { checked, fixedBuffer, koffi, libc } from '../platform/libc.ts';

const dlsym = libc.func('uintptr_t dlsym(void *, const char *)');
const getcontext = libc.func('int getcontext(uintptr_t)');
const makecontext = libc.func('void makecontext(uintptr_t, uintptr_t, int, long, long, long, long, long)');
const clone = libc.func('int clone(uintptr_t, uintptr_t, int, uintptr_t)');
const waitpid = libc.func('int waitpid(int, void *, int)');
const sigmask = libc.func('int pthread_sigmask(int, void *, void *)');
const ioctl = libc.func('int ioctl(int, ulong, void *)');

const [CLONE_VM, CLONE_VFORK, CLONE_NEWUSER] = [0x100, 0x4000, 0x10000000];
const [WCLONE, SIG_SETMASK, NS_GET_USERNS] = [0x80000000 | 0, 2, 0xb701];
/** At least the size of a `ucontext_t`. */
const CONTEXT_BYTES = process.arch === 'x64' ? 1024 : 4608;
/** The steps share a stack. Each starts above those before it, so none overwrites the link that a later one has there. */
const [STACK_BYTES, LINK_BYTES] = [65536, 64];

export type Step = [name: string, ...args: (number | bigint | string)[]];

const [allSignals, earlierSignals] = [fixedBuffer(128).fill(0xff), fixedBuffer(128)];
const addresses = new Map<string, bigint>();

function addressOf(name: string) {
  if (!addresses.has(name)) addresses.set(name, dlsym(null, name));
  return addresses.get(name)!;
}

/**
 * Calls the functions in order in a new process, which has a copy of our descriptors and has ended on return. Their
 * results are lost, and a failure stops nothing. `namespace` is a descriptor of a file in `/proc/PID/ns`.
 */
export function runInNamespace(namespace: number, steps: Step[]): void {
  const owner = checked('NS_GET_USERNS', ioctl(namespace, NS_GET_USERNS, null));
  try {
    // Root's first step fails harmlessly.
    runInProcess([['setns', owner, CLONE_NEWUSER], ['setns', namespace, 0], ...steps, ['_exit', 0]]);
  } finally {
    closeSync(owner);
  }
}

function runInProcess(chain: Step[]) {
  const calls = chain.map(([name, ...args]) => ({
    name,
    args: args.map((arg) => (typeof arg === 'string' ? nameToBytes(arg) : arg)),
  }));
  const texts = calls.flatMap(({ args }) => args.filter((arg) => typeof arg === 'object'));
  const contextsAt = STACK_BYTES + LINK_BYTES * chain.length;
  let textAt = contextsAt + CONTEXT_BYTES * chain.length;
  const memory = fixedBuffer(texts.reduce((sum, text) => sum + text.length + 1, textAt));
  const start = koffi.address(memory);
  const pointer = (offset: number) => start + BigInt(offset);
  function word(arg: number | bigint | Buffer = 0) {
    if (typeof arg !== 'object') return arg;
    const at = textAt;
    textAt += arg.copy(memory, at) + 1;
    return pointer(at);
  }

  // Node's signal handlers must not run there.
  sigmask(SIG_SETMASK, allSignals, earlierSignals);
  try {
    for (const [index, { name, args }] of calls.entries()) {
      const at = contextsAt + CONTEXT_BYTES * index;
      getcontext(pointer(at));
      // `uc_link`, then the start and the size of `uc_stack`.
      memory.writeBigUInt64LE(pointer(at + CONTEXT_BYTES), at + 8);
      memory.writeBigUInt64LE(start, at + 16);
      memory.writeBigUInt64LE(BigInt(STACK_BYTES + LINK_BYTES * (index + 1)), at + 32);
      makecontext(pointer(at), addressOf(name), 5, ...[0, 1, 2, 3, 4].map((place) => word(args[place])));
    }
    const pid = clone(
      addressOf('setcontext'),
      pointer(STACK_BYTES),
      CLONE_VM | CLONE_VFORK,
      pointer(contextsAt),
    );
    waitpid(checked('clone', pid), null, WCLONE);
  } finally {
    sigmask(SIG_SETMASK, earlierSignals, null);
    // The buffer is used here, so it outlives the process.
    memory.fill(0, 0, 1);
  }
}
