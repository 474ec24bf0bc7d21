// Build tools compare times. A source that comes back needs a new time, so that what was built from the other
// version is built again. An output needs its old one, or it would pass for newer than an edit that it lacks.
import { join } from 'node:path';
import { type Changes, entryChange, ignoredIn } from '../history/changes.ts';
import { smallFileText } from '../platform/real-path.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { childPath, parentPath } from '../snapshots/names.ts';
import type { Step } from '../snapshots/version.ts';
import type { Plan } from './plan.ts';

export interface Origin {
  changes: Changes;
  /** What the executor says it edited, which is source whatever else it looks like. */
  mentioned: string[];
  /** When the sources that its outputs were built from were still those of this checkout. */
  builtByMs?: number;
}

const OUTPUT_NAME = /\.(o|obj|a|lib|so|dylib|dll|exe|class|jar|pyc|wasm|tsbuildinfo|[cm]?js\.map|css\.map)$/;
const OUTPUT_FOLDER = /(^|\/)(dist|out|_build|target|__pycache__|CMakeFiles)\//;
/** What people write and builds read: a file of these kinds is source unless a rule or an ignored folder says otherwise. */
const SOURCE_NAME =
  /(\.(c|cc|cpp|cxx|h|hh|hpp|inc|[sSm]|rs|go|java|kt|cs|swift|py|rb|sh|mk|cmake|proto|s[ac]ss|json|toml|ya?ml|ini|cfg|conf|config|properties)|(?<!\.d)\.[cm]?tsx?)$/;
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

/** Gives each output among `steps` the time that it had. */
export async function setOutputTimes(plan: Plan, steps: Step[]) {
  const isMakeTarget = makeTargetTest(plan);
  const origins = plan.origins.map((origin) => ({
    ...origin,
    mentioned: new Set(origin.mentioned),
    isIgnored: ignoredIn(origin.changes),
    isInIgnoredFolder: ignoredFolderTest(origin.changes),
  }));
  for (const step of steps) {
    const { path, to, git } = step;
    const origin = !git && origins.findLast(({ changes }) => changes.byPath.has(path));
    // A merged file has no time of its own.
    if (
      !origin ||
      to?.type !== 'file' ||
      to.mtimeMs === 0 ||
      origin.mentioned.has(path) ||
      isSecretFile(path)
    )
      continue;
    const isProgram = to.binary && to.mode & 0o100;
    const isOutput =
      isProgram ||
      OUTPUT_NAME.test(path) ||
      isMakeTarget(path) ||
      (SOURCE_NAME.test(path)
        ? await origin.isInIgnoredFolder(path)
        : OUTPUT_FOLDER.test(path) || (await origin.isIgnored(path)));
    if (isOutput) step.mtimeMs = Math.min(to.mtimeMs, origin.builtByMs ?? Infinity);
  }
}

function ignoredFolderTest({ snapshots, operations }: Changes) {
  const [{ before }, { after }] = [operations[0]!, operations.at(-1)!];
  const isIgnored = snapshots.ignoreTest(before, after);
  return async (path: string) =>
    parentPath(path) !== '' && isIgnored(entryChange(snapshots, { before, after }, parentPath(path)));
}

/** Whether a rule in the makefile of a file's folder, or of one above it, makes that file. */
function makeTargetTest({ snapshots, saved }: Plan) {
  const byFolder = new Map<string, RegExp | null>();
  // From the disk, since unpacking each from the store would take longer than the rest of an undo.
  const read = (folder: string) => {
    const file = MAKEFILES.map((name) => childPath(folder, name)).find(
      (path) => snapshots.entry(saved, path)?.type === 'file',
    );
    return file ? makeTargets(smallFileText(join(snapshots.root, file))) : null;
  };
  return (path: string) => {
    for (let folder = parentPath(path); ; folder = parentPath(folder)) {
      if (!byFolder.has(folder)) byFolder.set(folder, read(folder));
      if (byFolder.get(folder)?.test(folder ? path.slice(folder.length + 1) : path)) return true;
      if (!folder) return false;
    }
  };
}

/** The targets of a makefile's rules that have prerequisites, as far as plain variables spell them out. */
function makeTargets(makefile: string): RegExp | null {
  const text = makefile.replaceAll(/\\\r?\n/g, ' ');
  const assigned = text
    .matchAll(/^(\w+)[ \t]*[:?]*=([^#\n]*)$/gm)
    .map(([, name, value]) => [name!, value!.trim()] as const);
  const values = new Map([['CURDIR', '.'], ['PWD', '.'], ...assigned]);
  const expand = (words: string, depth = 0): string =>
    depth === 4 || words.length > 10_000
      ? words
      : words.replaceAll(/\$[({](\w+)[)}]/g, (all, name) => expand(values.get(name) ?? all, depth + 1));
  const targets = text
    .matchAll(/^([^\t#:=\n][^#:=\n]*):[ \t]*[^\s=:#;|][^=\n]*$/gm)
    .flatMap(([, names]) => expand(names!).split(/\s+/))
    // A pattern for a source's ending, as in `%.c: %.y`, matches far more than it makes.
    .filter((name) => /^[\w./-]*(%[\w./-]*\.(?!(c|cc|cpp|h|S|s|rs|go|ts)$)\w+)?$/.test(name) && name !== '')
    .map((name) => RegExp.escape(name.replace(/^\.\//, '')).replace(RegExp.escape('%'), '.+'))
    .toArray();
  return targets.length > 0 ? new RegExp(`^(${targets.join('|')})$`) : null;
}
