// Classic BPF, in which seccomp filters are written.
export const LOAD = 0x20;
export const JUMP_IF_EQUAL = 0x15;
export const JUMP_IF_ANY_BIT = 0x45;
export const RETURN = 0x06;

export const ALLOW = 0x7fff0000;
export const failWith = (errno: number) => 0x00050000 + errno;

// Offsets in `struct seccomp_data`. A load takes 32 bits, which for an argument is its low half.
export const CALL = 0;
export const ARCHITECTURE = 4;
export const argument = (index: number) => 16 + 8 * index;

export const X86_64 = 0xc000003e;
export const I386 = 0x40000003;
export const AARCH64 = 0xc00000b7;
export const ARM = 0x40000028;
/** Set in the number of a call that uses x86-64's 32-bit convention. */
export const X32_BIT = 0x40000000;

export type Instruction = [code: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

export function assemble(program: Instruction[]): Buffer {
  const filter = Buffer.alloc(program.length * 8);
  for (const [index, [code, value, skipIfTrue = 0, skipIfFalse = 0]] of program.entries()) {
    filter.set([code, 0, skipIfTrue, skipIfFalse], index * 8);
    filter.writeUInt32LE(value, index * 8 + 4);
  }
  return filter;
}
