const LOAD = 0x20;
const JUMP_IF_EQUAL = 0x15;
const RETURN = 0x06;
const ALLOW = 0x7fff0000;
const FAIL_WITH_EPERM = 0x00050001;
// Offsets in `struct seccomp_data`. The kernel reads only the low half of an ioctl's request.
const CALL = 0;
const ARCHITECTURE = 4;
const REQUEST = 24;
const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;

/** Each calling convention that a machine accepts, with its number for ioctl. */
const IOCTL_CALLS: Partial<Record<NodeJS.Architecture, [architecture: number, call: number][]>> = {
  x64: [
    [0xc000003e, 16],
    [0xc000003e, 0x40000202],
    [0x40000003, 54],
  ],
  arm64: [
    [0xc00000b7, 29],
    [0x40000028, 54],
  ],
};

type Instruction = [code: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

/** A filter that refuses the calls which type into a terminal, or null on a machine that is not listed. */
export function keystrokeFilter(): Buffer | null {
  const calls = IOCTL_CALLS[process.arch];
  if (!calls) return null;
  const program: Instruction[] = [
    ...calls.flatMap(([architecture, call], index): Instruction[] => [
      [LOAD, ARCHITECTURE],
      [JUMP_IF_EQUAL, architecture, 0, 2],
      [LOAD, CALL],
      [JUMP_IF_EQUAL, call, (calls.length - index - 1) * 4 + 1, 0],
    ]),
    [RETURN, ALLOW],
    [LOAD, REQUEST],
    [JUMP_IF_EQUAL, TIOCSTI, 2, 0],
    [JUMP_IF_EQUAL, TIOCLINUX, 1, 0],
    [RETURN, ALLOW],
    [RETURN, FAIL_WITH_EPERM],
  ];
  const filter = Buffer.alloc(program.length * 8);
  for (const [index, [code, value, skipIfTrue = 0, skipIfFalse = 0]] of program.entries()) {
    filter.set([code, 0, skipIfTrue, skipIfFalse], index * 8);
    filter.writeUInt32LE(value, index * 8 + 4);
  }
  return filter;
}
