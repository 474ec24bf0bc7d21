import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { errorMessage, systemCode, usageError } from './errors.ts';
import { expandHome, foldersUpward } from './paths.ts';
import { asSpeltOnDisk, namesIn, statIfPresent } from './real-path.ts';
import { sentence } from './sentence.ts';

/** The real path of a folder that the user named. */
export function realFolder(path: string, base = process.cwd()): string {
  const absolute = resolve(base, expandHome(path));
  const refuse = (problem: string) =>
    usageError(
      'bad_workspace',
      sentence`The workspace ${absolute} ${problem}.`,
      'Give the path of an existing folder, with -C or "workspace".',
    );
  let real: string;
  try {
    real = asSpeltOnDisk(realpathSync.native(absolute));
  } catch (error) {
    throw refuse(
      systemCode(error) === 'ENOENT'
        ? sentence`does not exist`
        : sentence`cannot be opened (${errorMessage(error)})`,
    );
  }
  if (!statSync(real).isDirectory()) throw refuse(sentence`is not a folder`);
  return real;
}

/** Git too passes over an empty `.git`, which a sandbox can leave behind as a mount point. */
export function isRepositoryRoot(folder: string): boolean {
  const entry = join(folder, '.git');
  return statIfPresent(entry)?.isFile() || namesIn(entry).length > 0;
}

/**
 * A named folder is both the workspace and where the executor starts. Otherwise the workspace is
 * the enclosing git root, unless that is the home folder, and the executor starts in `cwd`.
 */
export function findWorkspace(cwd: string, explicit?: string): { workspace: string; cwd: string } {
  const start = realFolder(explicit ?? '.', cwd);
  if (explicit !== undefined) return { workspace: start, cwd: start };
  const root = foldersUpward(start).find(isRepositoryRoot);
  const home = existsSync(homedir()) ? realpathSync.native(homedir()) : null;
  return { workspace: root && root !== home ? root : start, cwd: start };
}
