import { lstat, mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { systemPath } from '../../snapshots/names.ts';
import { asAppendix, lostDocTests } from './doc-tests.ts';
import type { TestChanges } from './find.ts';
import { withOldScripts } from './runner-settings.ts';
import { withOldInlineTests } from './rust.ts';
import { readBoth, type TurnFiles } from './turn-files.ts';

/** Puts the tests and their settings, as they were before the turn, into a side copy of its result. */
export async function restoreTests(
  turn: TurnFiles,
  { reverted, mixed }: Pick<TestChanges, 'reverted' | 'mixed'>,
  copy: string,
) {
  for (const change of reverted) {
    turn.signal.throwIfAborted();
    const old = turn.snapshots.entry(turn.before, change.path);
    const file = systemPath(join(copy, change.path));
    const content = mixed.has(change.path) ? await mixedContent(turn, change.path) : null;
    if (!(await reachParent(copy, change.path, old !== null))) continue;
    await rm(file, { force: true, recursive: true });
    if (old?.type === 'link') await symlink(systemPath(old.target), file);
    if (old?.type === 'file')
      await writeFile(file, content ?? turn.snapshots.readContent(old), { mode: old.mode });
  }
}

async function mixedContent(turn: TurnFiles, path: string) {
  const [before, after] = await readBoth(turn, path);
  if (before === null || after === null) return null;
  if (path.endsWith('.json')) return withOldScripts(before, after);
  const source = path.endsWith('.rs') ? await withOldInlineTests(before, after) : after;
  return source + asAppendix(path, lostDocTests(path, before, after));
}

/** The turn may have put a link where a folder was, and nothing may be written or removed through it. */
export async function reachParent(copy: string, path: string, create: boolean) {
  let route = copy;
  for (const name of path.split('/').slice(0, -1)) {
    const folder = systemPath((route = join(route, name)));
    if ((await lstat(folder).catch(() => null))?.isDirectory()) continue;
    if (!create) return false;
    await rm(folder, { force: true });
    await mkdir(folder);
  }
  return true;
}
