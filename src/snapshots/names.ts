// A file name is bytes. In a string, each byte that is not UTF-8 stands as the lone surrogate
// U+DC00 + byte, which no valid name can hold and which JSON carries unchanged.
import { isUtf8 } from 'node:buffer';
import { readdirSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';

const ESCAPE = 0xdc00;

export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let name = '';
  for (let at = 0; at < bytes.length;) {
    const width = [1, 2, 3, 4].find((length) => isUtf8(bytes.subarray(at, at + length)));
    name += width ? bytes.toString('utf8', at, at + width) : String.fromCharCode(ESCAPE + bytes[at]!);
    at += width ?? 1;
  }
  return name;
}

export function nameToBytes(name: string): Buffer {
  if (name.isWellFormed()) return Buffer.from(name);
  return Buffer.concat(
    Array.from(name, (character) =>
      character.isWellFormed() ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) - ESCAPE),
    ),
  );
}

/** A path or link target in the form that `node:fs` needs. */
export const systemPath = (path: string): string | Buffer => (path.isWellFormed() ? path : nameToBytes(path));

/** Where a snapshot's path is on the disk, for `node:fs`. */
export const diskPath = (root: string, path: string) => systemPath(absolutePath(root, path));

export const absolutePath = (root: string, path: string) =>
  isAbsolute(path) ? path : path ? `${root}/${path}` : root;

export const childPath = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);

export const parentPath = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf('/')));

export const nameOf = (path: string) => path.slice(path.lastIndexOf('/') + 1);

/** The names in a folder, sorted. */
export function readNames(folder: string | Buffer): string[] {
  const names = readdirSync(folder);
  const lossy = names.some((name) => name.includes('\ufffd'));
  return (lossy ? readdirSync(folder, 'buffer').map(nameFromBytes) : names).sort();
}

/** Paths below the current folder can be relative. That is quicker: walking the path is most of an `lstat`. */
export function isCurrentFolder(folder: string) {
  try {
    const [current, named] = ['.', folder].map((path) => statSync(path, { bigint: true }));
    return process.cwd() === folder && current!.ino === named!.ino && current!.dev === named!.dev;
  } catch {
    return false;
  }
}
