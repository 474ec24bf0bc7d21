import { copyFileSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { ifPresent, realPath } from '../../platform/real-path.ts';
import { copyWithAnswers } from './answers.ts';
import { childFolder, removeFolder } from './home-folders.ts';
import type { Mirror } from './rules.ts';
import { readPlainFile, replaceFile } from './small-files.ts';

/**
 * A folder that stands in for an agent's state. Agents open their small `files` for writing and replace
 * them by rename, which a mount on a file refuses, so they get copies.
 */
export function mirrorState(
  stateFolder: string,
  { logins, answers }: Mirror,
  files: string[],
  workspace: string,
): { folder: string; close(): void } {
  const folder = childFolder();
  for (const file of files) ifPresent(() => copyFileSync(file, join(folder, basename(file))));
  const agreed = new Map<string, string>();

  function syncLogin(name: string) {
    const real = realPath(join(stateFolder, name));
    if (!real) return;
    const copy = join(folder, name);
    for (const [from, to] of [
      [copy, real],
      [real, copy],
    ] as const) {
      const login = readLogin(from);
      if (login === undefined || login === agreed.get(name)) continue;
      replaceFile(to, login, { flush: to === real });
      agreed.set(name, login);
      return;
    }
  }
  const syncs = new Map([
    ...logins.map((name) => [name, () => syncLogin(name)] as const),
    ...answers.map((file) => [file.name, copyWithAnswers(file, stateFolder, folder, workspace)] as const),
  ]);
  const sync = (name: string | null) => ifPresent(() => syncs.get(name ?? '')?.());

  // Where no watch can be had, the files still meet when the child ends.
  const watchers = [folder, stateFolder].map((path) =>
    ifPresent(() => watch(path, { persistent: false }, (_, name) => sync(name)).on('error', () => {})),
  );
  for (const name of logins) sync(name);
  return {
    folder,
    close() {
      for (const watcher of watchers) watcher?.close();
      for (const name of syncs.keys()) sync(name);
      removeFolder(folder);
    },
  };
}

/** Undefined for a half-written file. */
function readLogin(path: string) {
  const text = readPlainFile(path);
  return ifPresent(() => JSON.parse(text!)) === undefined ? undefined : text;
}
