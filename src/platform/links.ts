import { statSync, symlinkSync } from 'node:fs';

/**
 * On Windows only a junction can be made without a privilege, and npm and pnpm link packages with those.
 * Any other link takes its kind from its target there, so make the target first.
 */
export function makeLink(target: string | Buffer, path: string | Buffer) {
  const isJunction =
    process.platform === 'win32' &&
    /^[a-z]:\\/i.test(String(target)) &&
    !statSync(target, { throwIfNoEntry: false })?.isFile();
  symlinkSync(target, path, isJunction ? 'junction' : null);
}
