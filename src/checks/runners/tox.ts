import type { Folder } from '../packages/snapshot-folder.ts';
import { type FoundCheck, onPath } from './runner.ts';

const SECTION = /^\[(testenv|tool\.tox|env_run_base)[\].]/m;

/** With the Python that runs tox, since the others that a project lists are seldom all installed. */
export function toxCheck(folder: Folder): FoundCheck | undefined {
  const files = ['tox.ini', 'tox.toml', 'setup.cfg', 'pyproject.toml'];
  const source = files.find((name) => SECTION.test(folder.read(name) ?? ''));
  return source && onPath('tox') ? { command: 'tox -e py', folder, source } : undefined;
}
