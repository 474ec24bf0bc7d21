import { readFileSync, statSync } from 'node:fs';

export const SMALL_FILE_BYTES = 1 << 20;

/** A settings file's text. null if it cannot be read, or is something that would hang or flood the reader. */
export function readSmallFile(file: string): string | null {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= SMALL_FILE_BYTES
      ? new TextDecoder().decode(readFileSync(file))
      : null;
  } catch {
    return null;
  }
}
