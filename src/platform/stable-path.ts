import { closeSync, constants, mkdirSync, openSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { ifPresent } from './real-path.ts';

// Node has no name for it. It opens a folder that may be passed through but not listed.
export const O_PATH = 0x200000;

/**
 * Another name for a checked, real path, which leads into the same folder until it is disposed. Without
 * it, a child could swap a link in for a parent folder between the check and the use. Only Linux can do this.
 */
export function stablePath(
  path: string,
  { makeFolders }: { makeFolders: boolean },
): { path: string } & Disposable {
  if (process.platform !== 'linux') {
    if (makeFolders) mkdirSync(dirname(path), { recursive: true });
    return { path, [Symbol.dispose]() {} };
  }
  const openFolder = (name: string) => openSync(name, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  let folder = openFolder('/');
  const within = (name: string) => `/proc/self/fd/${folder}/${name}`;
  for (const name of dirname(path).split('/').filter(Boolean)) {
    const parent = folder;
    try {
      folder = ifPresent(() => openFolder(within(name))) ?? makeAndOpen(name);
    } finally {
      closeSync(parent);
    }
  }
  return { path: within(basename(path)), [Symbol.dispose]: () => closeSync(folder) };

  function makeAndOpen(name: string) {
    if (makeFolders) mkdirSync(within(name), { recursive: true });
    return openFolder(within(name));
  }
}
