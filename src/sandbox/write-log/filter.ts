import { constants as files } from 'node:fs';
import { constants } from 'node:os';
import {
  AARCH64,
  ALLOW,
  ARCHITECTURE,
  argument,
  assemble,
  CALL,
  failWith,
  type Instruction,
  JUMP_IF_ANY_BIT,
  JUMP_IF_EQUAL,
  LOAD,
  RETURN,
  X32_BIT,
  X86_64,
} from '../confinement/backends/bpf.ts';
import { type Architecture, SOCKET_CALLS, writingCalls } from './calls.ts';

const NOTIFY = 0x7fc00000;
const IO_URING_SETUP = 425;
const [AF_INET, SOCK_DGRAM] = [2, 2];

export const WRITE_FLAGS = files.O_WRONLY | files.O_RDWR | files.O_CREAT | files.O_TRUNC;
export const NATIVE = { x64: X86_64, arm64: AARCH64 };
/** `open`, `brk` and `openat` in the machine's 32-bit convention. No program writes a file without one of them. */
const SIGNS_OF_32_BITS = { x64: [5, 45, 295], arm64: [5, 45, 322] };

const answer = (call: number, action: number): Instruction[] => [
  [JUMP_IF_EQUAL, call, 0, 1],
  [RETURN, action],
];

/** Stops each call that can change a file, and those of `socket-calls.ts`. A 32-bit program's calls are not decoded: it is only noticed. */
export function writeFilter(architecture: Architecture): Buffer {
  const { connect, listen, socket } = SOCKET_CALLS[architecture];
  const foreign: Instruction[] = [
    [LOAD, CALL],
    ...SIGNS_OF_32_BITS[architecture].flatMap((call) => answer(call, NOTIFY)),
    ...answer(IO_URING_SETUP, failWith(constants.errno.ENOSYS)),
    [RETURN, ALLOW],
  ];
  return assemble([
    [LOAD, ARCHITECTURE],
    [JUMP_IF_EQUAL, NATIVE[architecture], foreign.length, 0],
    ...foreign,
    [LOAD, CALL],
    [JUMP_IF_ANY_BIT, X32_BIT, 0, 1],
    [RETURN, NOTIFY],
    // A ring opens and renames files with no system call. Programs fall back as on a kernel without it.
    ...answer(IO_URING_SETUP, failWith(constants.errno.ENOSYS)),
    ...answer(connect, NOTIFY),
    ...answer(listen, NOTIFY),
    // musl looks a name up with no `connect`.
    [JUMP_IF_EQUAL, socket, 0, 6],
    [LOAD, argument(0)],
    [JUMP_IF_EQUAL, AF_INET, 0, 3],
    [LOAD, argument(1)],
    [JUMP_IF_ANY_BIT, SOCK_DGRAM, 0, 1],
    [RETURN, NOTIFY],
    [RETURN, ALLOW],
    ...[...writingCalls(architecture)].flatMap(([number, { effect, flags }]): Instruction[] =>
      effect === 'open' && flags !== undefined
        ? [
            [JUMP_IF_EQUAL, number, 0, 4],
            [LOAD, argument(flags)],
            [JUMP_IF_ANY_BIT, WRITE_FLAGS, 0, 1],
            [RETURN, NOTIFY],
            [RETURN, ALLOW],
          ]
        : answer(number, NOTIFY),
    ),
    [RETURN, ALLOW],
  ]);
}
