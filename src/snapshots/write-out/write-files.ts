import { closeSync, fchmodSync, futimesSync, openSync, writeFileSync } from 'node:fs';
import { ChimeraError } from '../../platform/errors.ts';
import type { FileEntry } from '../entry.ts';
import { systemPath } from '../names.ts';
import { isDamage, type Content, type Objects } from '../objects/objects.ts';
import { runPausable, type Pausable } from '../pausable.ts';

export interface FileToWrite extends Content, Pick<FileEntry, 'mode' | 'mtimeMs'> {
  path: string;
}

export interface WriteJob {
  files: FileToWrite[];
}

export const writeFiles = (objects: Objects, { files }: WriteJob) =>
  runPausable(writeSteps(objects.lender(), files));

function* writeSteps(objects: Objects, files: FileToWrite[]): Pausable {
  for (const file of files) {
    const fd = openSync(systemPath(file.path), 'wx', 0o600);
    try {
      for (const piece of objects.pieces(file)) {
        writeFileSync(fd, piece);
        yield;
      }
      fchmodSync(fd, file.mode);
      futimesSync(fd, file.mtimeMs / 1000, file.mtimeMs / 1000);
    } catch (error) {
      if (!isDamage(error)) throw error;
      throw new ChimeraError(error.kind, { ...error.info, message: `${file.path}: ${error.message}` });
    } finally {
      closeSync(fd);
    }
  }
}
