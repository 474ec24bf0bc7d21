import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { usageError } from '../platform/errors.ts';
import { isInside, workspacePath } from '../platform/paths.ts';
import { rebasedOn } from '../platform/real-path.ts';

/**
 * A path that the user typed, relative to the workspace. It starts at the current folder, as in git. One that was
 * copied from a receipt works from a subfolder too, if only that reading `isKnown`.
 */
export function typedPath(
  given: string,
  { workspace, cwd }: { workspace: string; cwd: string },
  isKnown: (path: string) => boolean,
) {
  const candidates = [isInside(workspace, cwd) ? cwd : workspace, workspace]
    .map((base) => rebasedOn(workspace, resolve(base, given)))
    .filter((path) => isInside(workspace, path))
    .map((path) => workspacePath(workspace, path) || '.');
  const path = candidates.find(isKnown) ?? candidates[0];
  if (path) return path;
  throw usageError(
    'bad_path',
    `${given} is outside the workspace ${workspace}.`,
    '`chimera show` lists the paths.',
  );
}

export const existingPath = (given: string, place: { workspace: string; cwd: string }) =>
  typedPath(given, place, (path) => existsSync(resolve(place.workspace, path)));
