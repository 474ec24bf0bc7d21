import { parsePackageJson } from '../manifest.ts';
import type { Folder } from '../packages/snapshot-folder.ts';
import { calledScripts } from '../called-scripts.ts';
import { nxCheck } from './nx.ts';
import { captures, strings, table } from './parse.ts';
import type { FoundCheck, Runner } from './runner.ts';
import { selectWithTurbo } from './turbo.ts';

const LOCKFILES = {
  'pnpm-lock.yaml': 'pnpm',
  'pnpm-workspace.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
};
const TYPE_SCRIPTS = ['typecheck', 'type-check', 'check-types', 'check:types', 'types:check', 'test:types'];
const BUILT_ENTRY = /["/](dist|build|lib|out|esm|cjs)\//;
/** Of a list in either style. A comma ends a plain item only between brackets. */
const YAML_ITEM = /(?:^\s*-|[[,])\s*('[^']*'|"[^"]*"|(?<=-\s+)\S+|[^\s,\]]+)/gm;
const DEPENDENCY_KEYS = ['dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies'];

const manifestOf = (folder: Folder) => table(parsePackageJson(folder.read('package.json')));

function packageManager({ above }: Folder) {
  for (const folder of above) {
    // Not parsed, so that it holds for a manifest with a stray comma too.
    const manager =
      /"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@/.exec(folder.read('package.json') ?? '')?.[1] ??
      Object.entries(LOCKFILES).find(([name]) => folder.names.includes(name))?.[1];
    if (manager) return manager;
  }
  return 'npm';
}

/** Not npm's own placeholder, nor any other script that only prints or exits. */
const doesWork = (script: unknown) =>
  typeof script === 'string' &&
  !script
    .replace(/"[^"]*"|'[^']*'/g, '')
    .split(/&&|[;|]/)
    .every((command) => /^\s*(echo\b.*|exit\b.*|true|:)?\s*$/.test(command));

const FOR_EVERY_MEMBER =
  /^(p?npm (run )?(TASK -r|-r (run )?TASK)|yarn workspaces (foreach (-\S+ )+)?run TASK|bun (run )?--filter ['"]\*['"] TASK|(turbo|lerna) (run )?TASK|nx run-many (-t|--targets?)[= ]TASK)$/;

/** They say how the members' scripts run, and not which. */
const MANNER_FLAGS =
  / --((workspace-)?concurrency[= ]\S+|(reporter|output-logs|log-order)[= ]\S+|parallel(=\d+)?|if-present|sequential|stream|aggregate-output|continue|(no-)?bail|all|color)(?= |$)/g;

const onlyRunsMembers = (task: string, script: unknown) =>
  FOR_EVERY_MEMBER.test(
    String(script)
      .replace(MANNER_FLAGS, '')
      .replace(/ (--recursive|--workspaces|-ws)(?= |$)/, ' -r')
      .replace(task, 'TASK'),
  );

function members(folder: Folder) {
  const list = /^packages:(.*(?:\n(?:[ \t#-].*)?)*)/m.exec(folder.read('pnpm-workspace.yaml') ?? '')?.[1];
  if (list) return captures(list.replace(/#.*/g, ''), YAML_ITEM).map((item) => item.replace(/['"]/g, ''));
  const { workspaces } = manifestOf(folder);
  return workspaces ? strings(table(workspaces).packages ?? workspaces) : undefined;
}

function scriptChecks(folder: Folder, source: string): FoundCheck[] {
  const text = folder.read(source)!;
  const manifest = parsePackageJson(text);
  const scripts = table(manifest, 'scripts');
  const manager = packageManager(folder);
  const isRoot = members(folder) !== undefined;
  const run = (task: string): FoundCheck => ({
    command: task === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${task}`,
    folder,
    source,
    task,
    types: task !== 'test',
    everyMember: isRoot && onlyRunsMembers(task, scripts[task]),
    includesMembers:
      isRoot &&
      String(scripts[task])
        .split(' && ')
        .some((step) => onlyRunsMembers(task, step)),
  });
  // A manifest that does not parse may be the very thing that the turn mends.
  const hasTests = manifest ? doesWork(scripts.test) : /"test"\s*:/.test(text);
  const tests = hasTests ? [run('test')] : [];
  if (manager === 'bun' && !hasTests && scripts.test === undefined)
    tests.push({ command: 'bun test', folder, source, guessed: true, everyMember: isRoot });
  const types = TYPE_SCRIPTS.find((name) => doesWork(scripts[name]));
  const isCalledByTests = calledScripts(text, []).some(([name]) => name === types);
  return types && !isCalledByTests ? [...tests, run(types)] : tests;
}

function build(folder: Folder): FoundCheck | undefined {
  const manifest = manifestOf(folder);
  const entries = JSON.stringify([manifest.main, manifest.module, manifest.exports]);
  const isManaged = folder.above.some((above) => above.first('turbo.json', 'turbo.jsonc', 'nx.json'));
  if (isManaged || !BUILT_ENTRY.test(entries) || !doesWork(table(manifest, 'scripts').build))
    return undefined;
  return { command: `${packageManager(folder)} run build`, folder, source: 'package.json' };
}

export const javascript: Runner = {
  manifest: (folder) => (folder.read('package.json') === null ? undefined : 'package.json'),
  checks(folder, source, changed) {
    const own = scriptChecks(folder, source);
    const nx = nxCheck(folder, changed);
    if (!nx) return own;
    // Nx runs its projects' scripts. Those of the root are no project's.
    const isLeft = ({ task = '', everyMember }: FoundCheck) =>
      folder === nx.folder
        ? !everyMember && !onlyRunsMembers(task, table(manifestOf(folder), 'scripts')[task])
        : !['test', 'typecheck'].includes(task);
    return [nx, ...own.filter(isLeft)];
  },
  members,
  build,
  dependencies(folder) {
    const manifest = manifestOf(folder);
    const all = DEPENDENCY_KEYS.flatMap((key) => Object.entries(table(manifest, key)));
    const ranges = all.map(([, range]) => String(range)).join('\n');
    return {
      name: strings(manifest.name)[0],
      names: [...all.map(([name]) => name), ...captures(ranges, /^(?:workspace|npm):(@?[^@\n]+)@/gm)],
      paths: captures(ranges, /^(?:(?:file|link|portal):|(?:workspace:)?(?=\.))(.+)/gm),
    };
  },
  select: (root, checks) => selectWithTurbo(root, checks, (folder) => strings(manifestOf(folder).name)[0]),
};
