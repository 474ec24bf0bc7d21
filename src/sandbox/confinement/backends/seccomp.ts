import { constants as files } from 'node:fs';
import { constants } from 'node:os';
import {
  AARCH64,
  ALLOW,
  ARCHITECTURE,
  argument,
  ARM,
  assemble,
  CALL,
  failWith,
  I386,
  type Instruction,
  JUMP_IF_ANY_BIT,
  JUMP_IF_EQUAL,
  LOAD,
  RETURN,
  X32_BIT,
  X86_64,
} from './bpf.ts';

const [TIOCSTI, TIOCLINUX, AF_VSOCK] = [0x5412, 0x541c, 40];

type Convention = [architecture: number, ioctl: number, socket: number, keyctl: number];

/** Each calling convention that a machine accepts, with its numbers for these calls. */
const CONVENTIONS: Partial<Record<NodeJS.Architecture, Convention[]>> = {
  x64: [
    [X86_64, 16, 41, 250],
    [X86_64, X32_BIT + 514, X32_BIT + 41, X32_BIT + 250],
    [I386, 54, 359, 288],
  ],
  arm64: [
    [AARCH64, 29, 198, 219],
    [ARM, 54, 281, 311],
  ],
};

/** Runs `then`, which must return, for one call. */
const onCall = (architecture: number, call: number, then: Instruction[]): Instruction[] => [
  [LOAD, ARCHITECTURE],
  [JUMP_IF_EQUAL, architecture, 0, then.length + 2],
  [LOAD, CALL],
  [JUMP_IF_EQUAL, call, 0, then.length],
  ...then,
];

/** The kernel too reads only the low half of these arguments. */
const refuseValues = (index: number, values: number[], errno: number): Instruction[] => [
  [LOAD, argument(index)],
  ...values.map((value, at): Instruction => [JUMP_IF_EQUAL, value, values.length - at, 0]),
  [RETURN, ALLOW],
  [RETURN, failWith(errno)],
];

/**
 * Refuses the ways to the host that no namespace closes: typing into its terminal, the keys in the kernel's keyrings,
 * and the sockets that lead from a virtual machine to its host. null on a machine that is not listed.
 */
export function hostFilter(): Buffer | null {
  const conventions = CONVENTIONS[process.arch];
  if (!conventions) return null;
  const { EPERM, EAFNOSUPPORT, ENOSYS } = constants.errno;
  return assemble([
    ...conventions.flatMap(([architecture, ioctl, socket, keyctl]) => [
      ...onCall(architecture, ioctl, refuseValues(1, [TIOCSTI, TIOCLINUX], EPERM)),
      ...onCall(architecture, socket, refuseValues(0, [AF_VSOCK], EAFNOSUPPORT)),
      ...onCall(architecture, keyctl, [[RETURN, failWith(ENOSYS)]]),
    ]),
    [RETURN, ALLOW],
  ]);
}

/** Refuses to empty a file without opening it for writing, which Landlock lets through before Linux 6.2. */
export function truncateFilter(): Buffer {
  const { O_WRONLY, O_RDWR, O_TRUNC } = files;
  const refusal: Instruction = [RETURN, failWith(constants.errno.EACCES)];
  const checkFlags = (index: number): Instruction[] => [
    [LOAD, argument(index)],
    [JUMP_IF_ANY_BIT, O_WRONLY | O_RDWR, 2, 0],
    [JUMP_IF_ANY_BIT, O_TRUNC, 0, 1],
    refusal,
    [RETURN, ALLOW],
  ];
  const [native, truncate, openat] = process.arch === 'x64' ? [X86_64, 76, 257] : [AARCH64, 45, 56];
  return assemble([
    ...onCall(native, truncate, [refusal]),
    ...onCall(native, openat, checkFlags(2)),
    // `open`, which arm64 lacks.
    ...onCall(X86_64, 2, checkFlags(1)),
    [RETURN, ALLOW],
  ]);
}

/** Refuses every socket but a Unix or netlink one, for a child that cannot have a network of its own. */
export function offlineFilter(): Buffer {
  const [native, socket] = process.arch === 'x64' ? [X86_64, 41] : [AARCH64, 198];
  const [AF_UNIX, AF_NETLINK, IO_URING_SETUP] = [1, 16, 425];
  return assemble([
    // The other conventions, and a ring, have ways of their own to make a socket.
    [LOAD, ARCHITECTURE],
    [JUMP_IF_EQUAL, native, 0, 7],
    [LOAD, CALL],
    [JUMP_IF_ANY_BIT, X32_BIT, 5, 0],
    [JUMP_IF_EQUAL, IO_URING_SETUP, 4, 0],
    [JUMP_IF_EQUAL, socket, 0, 4],
    [LOAD, argument(0)],
    [JUMP_IF_EQUAL, AF_UNIX, 2, 0],
    [JUMP_IF_EQUAL, AF_NETLINK, 1, 0],
    [RETURN, failWith(constants.errno.ENETUNREACH)],
    [RETURN, ALLOW],
  ]);
}
