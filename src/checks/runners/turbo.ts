import type { Folder } from '../packages/snapshot-folder.ts';
import { type FoundCheck, projectProgram, quote } from './runner.ts';

/** Through Turborepo, a member's tests wait for the builds that they need. */
export function selectWithTurbo(
  root: Folder,
  checks: FoundCheck[],
  nameOf: (member: Folder) => string | undefined,
) {
  const source = root.first('turbo.json', 'turbo.jsonc');
  const program = projectProgram(root, 'node_modules/.bin/turbo');
  if (!source || !program) return undefined;
  const settings = root.read(source) ?? '';
  const replaces = checks.filter(
    ({ folder, task }) => folder !== root && task && settings.includes(`"${task}"`) && nameOf(folder),
  );
  if (replaces.length === 0) return undefined;
  const tasks = new Set(replaces.map(({ task }) => task));
  const filters = new Set(replaces.map(({ folder }) => quote(`--filter=${nameOf(folder)}`)));
  // Its cache would replay a pass after a change to a file that a task reads and does not list.
  const command = [program, 'run', ...tasks, '--continue', '--force', ...filters].join(' ');
  return { check: { command, folder: root, source }, replaces };
}
