import { execFile } from 'node:child_process';
import { join } from 'node:path';
import fuzzysort from 'fuzzysort';
import { statIfPresent } from '../platform/real-path.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import { MAX_MENTION_BYTES } from '../turns/attachments.ts';
import { readRegularFile } from '../turns/host/files.ts';

const FRESH_MS = 10_000;
// Past either bound, the search covers the files found so far.
const LISTING = { timeout: 5000, maxBuffer: 32 * 1024 * 1024 };

// A path may hold spaces, and in Japanese no space ends it, so the rest of the line is tried.
const MENTION = /(?<!\w)@(?=(.{1,300}))/g;
const MAX_MENTIONS = 1000;
/** It leaves room for images among the 50 attachments of a turn. */
const MAX_TYPED_FILES = 40;

/** Only the workspace that is being typed about is held. */
let held: { workspace: string; paths: Promise<string[]> } | undefined;

async function listFiles(workspace: string) {
  const { rgPath } = await import('@vscode/ripgrep');
  const args = [
    '--files',
    '--null',
    '--hidden',
    '--no-config',
    '--no-require-git',
    '--path-separator=/',
    '-g!.git',
  ];
  const listing = await new Promise<string>((resolve) =>
    execFile(rgPath, args, { cwd: workspace, ...LISTING }, (_, stdout) => resolve(stdout)),
  );
  return listing
    .split('\0')
    .slice(0, -1)
    .filter((path) => !isSecretFile(path));
}

function recentFiles(workspace: string) {
  if (held?.workspace !== workspace) {
    const fresh = (held = { workspace, paths: listFiles(workspace) });
    setTimeout(() => {
      if (held !== fresh) return;
      held = undefined;
      fuzzysort.cleanup();
    }, FRESH_MS).unref();
  }
  return held.paths;
}

/** A turn refuses a large or binary attachment, and a name that was merely typed must not keep it from starting. */
async function canAttach(file: string) {
  if ((statIfPresent(file)?.size ?? Infinity) > MAX_MENTION_BYTES) return false;
  return (await readRegularFile(file).catch(() => null))?.includes(0) === false;
}

/** The text files whose whole path follows an `@` in the text. Of several that fit one `@`, the longest. */
export async function mentionedFiles(workspace: string, text: string): Promise<string[]> {
  const paths = new Set(await recentFiles(workspace));
  const found = new Set<string>();
  for (const [, rest] of text.matchAll(MENTION).take(MAX_MENTIONS)) {
    let path = rest!;
    while (path && !paths.has(path)) path = path.slice(0, -1);
    if (path) found.add(path);
  }
  const attachable: string[] = [];
  for (const path of found.values().take(MAX_TYPED_FILES))
    if (await canAttach(join(workspace, path))) attachable.push(path);
  return attachable;
}

/** Files for an @ mention, best first: neither ignored nor secret. With no `search`, the shallowest. */
export async function searchFiles(workspace: string, search: string, limit: number): Promise<string[]> {
  const paths = await recentFiles(workspace);
  if (search) return fuzzysort.go(search, paths, { limit, threshold: 0 }).map(({ target }) => target);
  const byDepth = Map.groupBy(paths, (path) => path.split('/').length);
  return [...byDepth]
    .sort(([a], [b]) => a - b)
    .flatMap(([, level]) => level.sort())
    .slice(0, limit);
}
