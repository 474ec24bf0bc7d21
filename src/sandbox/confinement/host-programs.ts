import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isInside } from '../../platform/paths.ts';

/** A program on PATH that may run outside the sandbox. A turn can write to PATH folders in its workspace (.venv/bin). */
export const findHostProgram = (name: string, workspace?: string) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !folder.includes('node_modules'))
    .filter((folder) => !workspace || !isInside(workspace, folder))
    .map((folder) => join(folder, name))
    .find((program) => existsSync(program));
