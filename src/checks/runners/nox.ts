import type { Folder } from '../packages/snapshot-folder.ts';
import { type FoundCheck, onPath } from './runner.ts';

/** Only the session of the tests: others may format the code, or publish it. */
export function noxCheck(folder: Folder): FoundCheck | undefined {
  const source = 'noxfile.py';
  const session = /^def (tests?)\(/m.exec(folder.read(source) ?? '')?.[1];
  return session && onPath('nox') ? { command: `nox -s ${session}`, folder, source } : undefined;
}
