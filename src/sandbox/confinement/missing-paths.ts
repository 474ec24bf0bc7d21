// Only what exists can be mounted, so a missing path that the user allows is made first.
import { hash } from 'node:crypto';
import { constants } from 'node:fs';
import { basename } from 'node:path';
import { foldersUpward, isInside } from '../../platform/paths.ts';
import { ifPresent, mayAccess, realPath, smallFileText, statIfPresent } from '../../platform/real-path.ts';
import type { Settings } from '../../platform/settings.ts';
import { sandboxStore } from './home-folders.ts';
import type { Opening } from './narrowest-path.ts';
import type { Rule } from './rules.ts';
import { replaceFile } from './small-files.ts';

const noteOf = (path: string) => sandboxStore('missing', hash('sha256', path).slice(0, 32));

/** A name does not tell a file from a folder, but the refused call did. */
export function noteKind({ path, kind }: Opening): void {
  if (!statIfPresent(path)) ifPresent(() => replaceFile(noteOf(path), kind));
}

export function whatToCreate(path: string): Rule['create'] {
  const kind = smallFileText(noteOf(path));
  // A name with a dot in it may be meant as a file, which a folder there would spoil.
  return kind === 'file' ? kind : kind === 'folder' || !basename(path).includes('.');
}

function willBeCreated(path: string) {
  const nearest = foldersUpward(path).find(statIfPresent)!;
  return whatToCreate(path) && mayAccess(`${nearest}/`, constants.W_OK | constants.X_OK);
}

/** The allowed paths that are missing and will not be made, where nothing around them is writable either. */
export function uncreatedPaths({ allow_write, verifier, verify }: Settings, workspace: string) {
  const among = (allowed: string[]) =>
    allowed.filter(
      (path) =>
        !statIfPresent(path) &&
        !willBeCreated(realPath(path) ?? path) &&
        ![workspace, ...allow_write, ...allowed].some((folder) => folder !== path && isInside(folder, path)),
    );
  return new Set([...among(allow_write), ...among(verify === false ? [] : verifier.allow_write)]);
}
