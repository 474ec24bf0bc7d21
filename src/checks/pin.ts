import { spawnSync } from 'node:child_process';
import { usageError } from '../platform/errors.ts';
import { workspacePath } from '../platform/paths.ts';
import { sentence } from '../platform/sentence.ts';
import type { Settings } from '../platform/settings.ts';
import type { DiskChange, SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { Folder } from './packages/snapshot-folder.ts';
import { type Reach, traceReach } from './called-scripts.ts';
import { quote } from './runners/runner.ts';

/** What the settings said of the checks before the turn. */
export interface PinnedChecks {
  /** Empty where they are to be found in the project, or are turned off. */
  commands: string[];
  source: string | null;
  /** Where those commands run, or else where the turn started. Relative to the workspace. */
  folder: string;
  /** The user named the checks, or turned them off. */
  requested: boolean;
}

export interface Check {
  command: string;
  /** Where it runs, relative to the workspace. */
  folder: string;
  source: string | null;
  /** It builds what other checks use. A turn may change how. */
  isBuild?: boolean;
}

/** A package that the turn changed, with the indexes of the checks that can show it. */
export interface TouchedPackage {
  path: string;
  hasCode: boolean;
  own: number[];
  dependents: number[];
}

export interface ChosenChecks extends Reach {
  /** `label` is the command as it is typed in `folder`. */
  list: (Check & { label: string })[];
  /** The folder of them all, or the workspace where they differ. */
  folder: string;
  /** Each folder in which a check runs. */
  folders: string[];
  touched: TouchedPackage[];
}

export async function pinChecks(workspace: string, cwd: string, settings: Settings): Promise<PinnedChecks> {
  const commands = settings.verify === undefined || settings.verify === false ? [] : [settings.verify].flat();
  commands.forEach(checkSyntax);
  const source = commands.length > 0 ? (settings.verify_source ?? '--verify') : null;
  // A configured command must mean the same from whichever folder the turn starts.
  const folder = source === null || source === '--verify' ? workspacePath(workspace, cwd) : '';
  return { commands, source, folder: folder || '.', requested: settings.verify !== undefined };
}

interface Choice {
  pinned: PinnedChecks;
  snapshots: Snapshots;
  before: SnapshotId;
  after: SnapshotId;
  changes: DiskChange[];
  /** The folders of packages to check whatever changed, or all that can be found. */
  recheck?: string[] | 'all';
}

/** The change says which packages are checked. Their commands come from the tree before it, so a turn cannot write its own. */
export async function chooseChecks(choice: Choice): Promise<ChosenChecks> {
  const { pinned, snapshots, changes, recheck = [] } = choice;
  const { commands, source, folder: start } = pinned;
  const before = new Folder(snapshots, choice.before);
  const { checks, touched }: { checks: Check[]; touched: TouchedPackage[] } =
    pinned.requested || commands.length > 0
      ? { checks: commands.map((command) => ({ command, folder: start, source })), touched: [] }
      : (await import('./packages/choose.ts')).chooseForChange({
          before,
          after: new Folder(snapshots, choice.after),
          start,
          paths: changes.flatMap(({ path, ignored }) => (ignored ? [] : path)),
          recheck,
        });
  const folders = [...new Set(checks.length > 0 ? checks.map(({ folder }) => folder) : [start])];
  const folder = folders.length === 1 ? folders[0]! : '.';
  const list = checks.map((check) => {
    const inFolder = `(cd ${quote(check.folder.replace(/^-/, './-'))} && ${check.command})`;
    return { ...check, label: check.folder === folder ? check.command : inFolder };
  });
  return {
    list,
    folder,
    folders,
    touched,
    ...traceReach(
      snapshots.root,
      before,
      checks.filter(({ isBuild }) => !isBuild),
    ),
  };
}

/** The shell's exit code for a typing error would otherwise read as failing tests. */
function checkSyntax(command: string) {
  if (process.platform === 'win32' || /^[\w ./:=@,+-]*$/.test(command)) return;
  const problem = command.includes('\0')
    ? 'it holds a NUL character'
    : spawnSync('/bin/sh', ['-n'], { input: command, encoding: 'utf8' }).stderr.trim();
  if (!problem) return;
  throw usageError(
    'bad_verify_command',
    sentence`The check \`${command}\` is not a valid shell command: ${problem}`,
    'Correct it in `--verify`, or in the config key `verify`.',
  );
}
