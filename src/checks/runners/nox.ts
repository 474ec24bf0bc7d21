import type { Folder } from '../packages/snapshot-folder.ts';
import { type FoundCheck, onPath } from './runner.ts';

/** Only the session of the tests: others may format the code, or publish it. */
export function noxCheck(folder: Folder): FoundCheck | undefined {
  const source = 'noxfile.py';
  const session = /^def (tests?)\(/m.exec(folder.read(source) ?? '')?.[1];
  // With CI set, nox fails for each listed Python that is not installed.
  const command = `nox -s ${session} --no-error-on-missing-interpreters`;
  return session && onPath('nox') ? { command, folder, source } : undefined;
}
