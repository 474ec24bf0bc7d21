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
