import type { Folder } from '../packages/snapshot-folder.ts';
import { captures, parseToml, strings, table } from './parse.ts';
import { type FoundCheck, quote, type Runner } from './runner.ts';

const source = 'Cargo.toml';
const manifestOf = (folder: Folder) => parseToml(folder.read(source));
const nameOf = (folder: Folder) => strings(table(manifestOf(folder), 'package').name)[0];

function members(folder: Folder) {
  const manifest = manifestOf(folder);
  const { members: included, exclude } = table(manifest, 'workspace');
  if (!manifest.workspace) return undefined;
  return [...strings(included), ...strings(exclude).map((path) => `!${path}`)];
}

export const cargo: Runner = {
  manifest: (folder) => folder.first(source),
  checks(folder) {
    // A fuzz target runs until it is stopped.
    if (table(manifestOf(folder), 'package', 'metadata')['cargo-fuzz']) return [];
    const own: FoundCheck = { command: 'cargo test', folder, source, task: 'test' };
    if (!members(folder)) return [own];
    const all = { ...own, command: 'cargo test --workspace', everyMember: true };
    return nameOf(folder) ? [all, own] : [all];
  },
  members,
  dependencies(folder) {
    const manifest = manifestOf(folder);
    const needed = [manifest, ...Object.values(table(manifest, 'target'))].flatMap((scope) =>
      ['', 'dev-', 'build-'].flatMap((kind) => Object.entries(table(scope, `${kind}dependencies`))),
    );
    const shared = folder.above.map((above) => table(manifestOf(above), 'workspace', 'dependencies'));
    const realName = ([name, how]: [string, unknown]) =>
      [how, ...shared.map((list) => list[name])].flatMap((entry) => strings(table(entry).package))[0] ?? name;
    return {
      name: nameOf(folder),
      names: needed.map(realName),
      paths: nameOf(folder) ? captures(folder.read(source), /\bpath\s*=\s*['"]([^'"]+)/g) : [],
    };
  },
  select(root, checks) {
    const replaces = checks.filter(({ folder }) => nameOf(folder));
    const flags = replaces.map(({ folder }) => `-p ${quote(nameOf(folder)!)}`);
    const check = { command: `cargo test ${flags.join(' ')}`, folder: root, source };
    return replaces.length > 0 ? { check, replaces } : undefined;
  },
};
