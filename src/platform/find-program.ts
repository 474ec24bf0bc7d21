import { basename, isAbsolute, join } from 'node:path';
import which from 'which';

/** Never in the current folder, where Windows would look first: a cloned project could bring its own program. */
export function findIn(folders: string[], name: string): string | null {
  const candidates =
    basename(name) === name
      ? folders
          .map((folder) => folder.replace(/^"(.*)"$/, '$1'))
          .filter(isAbsolute)
          .map((folder) => join(folder, name))
      : [name];
  for (const candidate of candidates) {
    const found = which.sync(candidate, { nothrow: true });
    if (found) return found;
  }
  return null;
}
