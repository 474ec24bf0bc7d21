import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute } from 'node:path';
import prettyBytes from 'pretty-bytes';
import type { SnapshotLimits } from '../../contract/config.ts';
import { usageError } from '../../platform/errors.ts';
import { checkGlob } from '../../platform/glob-limits.ts';
import { chimeraFolders, userConfigFile } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import { bytesOf, entriesOf, type PendingSnapshot } from './pending-snapshot.ts';
import { uncoveredEntry, type Entry, type Manifest } from '../entry.ts';
import { childPath } from '../names.ts';

const DEFAULT_LIMITS: SnapshotLimits = {
  exclude: [],
  max_files: 1_000_000,
  max_bytes: 20e9,
  max_file_bytes: 5e9,
  max_depth: 100,
};

/** What a snapshot leaves out, and the words for why. */
export interface Coverage {
  limits: SnapshotLimits;
  exclusion(path: string, absolutePath: string): string | null;
  tooLarge: string;
  tooDeep: string;
}

export async function coverageFor(given: Partial<SnapshotLimits>): Promise<Coverage> {
  const limits = { ...DEFAULT_LIMITS, ...given };
  const state = realpathSync.native(chimeraFolders().state).replaceAll('\\', '/');
  const globs = limits.exclude
    .map((glob) => checkGlob(glob, 'snapshot.exclude').replace(/^\.?\/|\/$/g, ''))
    .filter(Boolean);
  const excluded = globs.length > 0 ? (await import('picomatch')).default(globs, { dot: true }) : null;
  return {
    limits,
    exclusion(path, absolutePath) {
      if ((process.platform === 'win32' ? absolutePath.replaceAll('\\', '/') : absolutePath) === state)
        return sentence`holds Chimera's own state`;
      return excluded && path && !isAbsolute(path) && excluded(path)
        ? sentence`left out by snapshot.exclude`
        : null;
    },
    tooLarge: sentence`is larger than ${prettyBytes(limits.max_file_bytes)} (snapshot.max_file_bytes)`,
    tooDeep: sentence`lies more than ${limits.max_depth} folders deep (snapshot.max_depth)`,
  };
}

/** Refuses a folder that is not a project, before anything is read. */
export function checkRoot(root: string) {
  const is = (folder: string) => existsSync(folder) && realpathSync.native(folder) === root;
  const fix = "Run Chimera in a project's folder, or name one with -C DIR.";
  if (dirname(root) === root || is(homedir())) {
    const what = dirname(root) === root ? sentence`the root of the file system` : sentence`your home folder`;
    throw usageError(
      'workspace_too_broad',
      sentence`${root} is ${what}: too much to snapshot before each turn.`,
      fix,
    );
  }
  if (is(chimeraFolders().state))
    throw usageError(
      'workspace_is_state',
      sentence`${root} holds Chimera's own state.`,
      'Set CHIMERA_HOME to another folder.',
    );
}

const MEASURES = [
  { setting: 'max_files', of: entriesOf, words: (count: number) => `${count.toLocaleString('en')} files` },
  { setting: 'max_bytes', of: bytesOf, words: (bytes: number) => prettyBytes(bytes) },
] as const;

export function refuseExcess(pending: PendingSnapshot, roots: Manifest['roots'], limits: SnapshotLimits) {
  for (const { setting, of, words } of MEASURES) {
    const total = Object.values(roots).reduce(
      (sum, root) => sum + (root ? of(root) : 0),
      -(setting === 'max_files'),
    );
    if (total <= limits[setting]) continue;
    const largest = Object.entries(roots)
      .flatMap(([path, root]) =>
        path
          ? root
            ? [{ path, entry: root }]
            : []
          : pending.children(root).map((entry) => ({ path: entry.name, entry })),
      )
      .sort((a, b) => of(b.entry) - of(a.entry))
      .slice(0, 3)
      .map(({ path, entry }) => narrowDown(pending, path, entry, of));
    const named = largest.map(({ path, entry }) => `${path} (${words(of(entry))})`).join(', ');
    const culprit =
      largest.find(({ path }) => !isAbsolute(path) && !/^\.git(\/|$)/.test(path))?.path ?? 'FOLDER';
    const glob = JSON.stringify(culprit.replace(/[*?[\]{}()!]/g, '\\$&'));
    throw usageError(
      'workspace_too_large',
      sentence`The workspace holds ${pending.cutShort ? 'over ' : ''}${words(total)}, and a snapshot takes up to ${words(limits[setting])}. Largest: ${named}.`,
      sentence`Leave out what undo need not cover, with "snapshot": {"exclude": [${glob}]} in ${userConfigFile()}, or raise snapshot.${setting} there.`,
    );
  }
}

/** Goes down for as long as one folder makes up nearly all of the one around it. */
function narrowDown(
  pending: PendingSnapshot,
  path: string,
  entry: Entry,
  of: (entry: Entry) => number,
): { path: string; entry: Entry } {
  const bulk = pending
    .children(entry)
    .find((child) => child.type === 'folder' && of(child) > 0.95 * of(entry));
  return bulk ? narrowDown(pending, childPath(path, bulk.name), bulk, of) : { path, entry };
}

/** After a turn there is no refusing: the largest additions become uncovered until the rest is within the limits. */
export function uncoverExcess(pending: PendingSnapshot, roots: Manifest['roots'], limits: SnapshotLimits) {
  for (const { setting, of, words } of MEASURES) {
    const additions = Object.values(roots).flatMap((root) => pending.additions(root));
    let total = additions.reduce((sum, entry) => sum + of(entry), 0);
    if (total <= limits[setting]) continue;
    const reason = sentence`takes the snapshot past ${words(limits[setting])} (snapshot.${setting})`;
    for (const entry of additions.sort((a, b) => of(b) - of(a))) {
      if (total <= limits[setting]) break;
      total -= of(entry);
      pending.replace(
        entry,
        uncoveredEntry(entry.name, entry, entry.type === 'folder' ? 'folder' : 'file', reason),
      );
    }
  }
}
