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

const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;

/** Each calling convention that a machine accepts, with its number for ioctl. */
const IOCTL_CALLS: Partial<Record<NodeJS.Architecture, [architecture: number, call: number][]>> = {
  x64: [
    [X86_64, 16],
    [X86_64, X32_BIT + 514],
    [I386, 54],
  ],
  arm64: [
    [AARCH64, 29],
    [ARM, 54],
  ],
};

/** A filter that refuses the calls which type into a terminal, or null on a machine that is not listed. */
export function keystrokeFilter(): Buffer | null {
  const calls = IOCTL_CALLS[process.arch];
  if (!calls) return null;
  return assemble([
    ...calls.flatMap(([architecture, call], index): Instruction[] => [
      [LOAD, ARCHITECTURE],
      [JUMP_IF_EQUAL, architecture, 0, 2],
      [LOAD, CALL],
      [JUMP_IF_EQUAL, call, (calls.length - index - 1) * 4 + 1, 0],
    ]),
    [RETURN, ALLOW],
    // The kernel too reads only the low half of an ioctl's request.
    [LOAD, argument(1)],
    [JUMP_IF_EQUAL, TIOCSTI, 2, 0],
    [JUMP_IF_EQUAL, TIOCLINUX, 1, 0],
    [RETURN, ALLOW],
    [RETURN, failWith(constants.errno.EPERM)],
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
