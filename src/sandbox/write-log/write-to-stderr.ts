import { closeSync, fstatSync, type Stats, writeSync } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { copyDescriptor, hasRoom } from './kernel.ts';
import { processOf } from './resolve-path.ts';

/** A pipe that has room takes this much without waiting. */
const MAX_BYTES = 2048;

const isSame = (a: Stats, b: Stats | undefined) => a.ino === b?.ino && a.dev === b.dev;

/** Adds a line to a program's error output, which is where every agent reads why a command failed. */
export function tellProgram(thread: number, line: string): void {
  const [output, errors] = [1, 2].map((number) => ifPresent(() => copyDescriptor(processOf(thread), number)));
  ifPresent(() => {
    const stat = fstatSync(errors!);
    // A full-screen program may own the user's terminal, and a daemon may have a data file under this number.
    const isUsers =
      stat.isCharacterDevice() &&
      [0, 1, 2].some((own) =>
        isSame(
          stat,
          ifPresent(() => fstatSync(own)),
        ),
      );
    if (isUsers || (stat.isFile() && !isSame(stat, fstatSync(output!))) || !hasRoom(errors!)) return;
    const text = Buffer.from(line.replace(/\p{Cc}/gu, '?')).subarray(0, MAX_BYTES);
    writeSync(errors!, Buffer.concat([text, Buffer.from('\n')]));
  });
  for (const file of [output, errors]) if (file !== undefined) closeSync(file);
}
