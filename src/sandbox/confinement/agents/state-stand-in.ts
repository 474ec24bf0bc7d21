import { copyFileSync, mkdirSync, rmSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ifPresent, realPath, statIfPresent } from '../../../platform/real-path.ts';
import { copyWithAnswers } from './first-run-answers.ts';
import { childFolder, removeFolder } from '../home-folders.ts';
import type { Mirror, TextSwap } from '../rules.ts';
import { readPlainFile, replaceFile } from '../small-files.ts';

const UNCHANGED: TextSwap = { learn() {}, toChild: (text) => text, fromChild: (value) => value };

/**
 * A folder that stands in for an agent's state. Agents open their small `files` for writing and replace
 * them by rename, which a mount on a file refuses, so they get copies.
 */
export function mirrorState(
  stateFolder: string,
  { logins, answers, sharedLogins }: Mirror,
  files: string[],
  { workspace, hasMounts, swap = UNCHANGED }: { workspace: string; hasMounts: boolean; swap?: TextSwap },
): { folder: string; close(): void } {
  // Under its own name, since Gemini CLI can only be told the folder above.
  const parent = childFolder();
  const folder = join(parent, basename(stateFolder));
  mkdirSync(folder);
  for (const file of files)
    ifPresent(() => {
      const copy = join(folder, basename(file));
      copyFileSync(file, copy);
      const text = swap === UNCHANGED ? '' : (readPlainFile(copy) ?? '');
      swap.learn(file, text);
      if (swap.toChild(text) !== text) replaceFile(copy, swap.toChild(text));
    });
  const agreed = new Map<string, string>();
  // The user has logged out since the last child. A login that appears from now on is a new one.
  for (const name of logins)
    if (sharedLogins && !statIfPresent(join(stateFolder, name)))
      ifPresent(() => rmSync(join(sharedLogins, name)));

  function syncLogin(name: string) {
    const real = realPath(join(stateFolder, name));
    if (!real) return;
    const shared = sharedLogins ? [join(sharedLogins, name)] : [];
    const places = [real, join(folder, name), ...shared].map((path) => ({
      path,
      login: readLogin(path, swap),
      changedMs: statIfPresent(path)?.ctimeMs ?? 0,
    }));
    const [newest] = places
      .filter(({ login }) => login !== undefined && login !== agreed.get(name))
      .sort((a, b) => b.changedMs - a.changedMs);
    if (!newest) return;
    for (const { path, login } of places) {
      if (login === newest.login) continue;
      if (path === real) replaceFile(path, withKeys(newest.login!, real, swap), { flush: true });
      else replaceFile(path, newest.login!);
    }
    agreed.set(name, newest.login!);
  }
  const syncs = new Map<string, (isLast: boolean) => void>([
    ...logins.map((name) => [name, () => syncLogin(name)] as const),
    ...answers.map(
      (file) =>
        [file.name, copyWithAnswers(file, stateFolder, folder, { workspace, hasMounts, swap })] as const,
    ),
  ]);
  const sync = (name: string | null, isLast = false) => ifPresent(() => syncs.get(name ?? '')?.(isLast));

  // Where no watch can be had, the files still meet when the child ends.
  const watchers = [folder, stateFolder, sharedLogins ?? []]
    .flat()
    .map((path) =>
      ifPresent(() => watch(path, { persistent: false }, (_, name) => sync(name)).on('error', () => {})),
    );
  for (const name of logins) sync(name);
  return {
    folder,
    close() {
      for (const watcher of watchers) watcher?.close();
      for (const name of syncs.keys()) sync(name, true);
      removeFolder(parent);
    },
  };
}

/** As the child sees it. Undefined for a half-written file. */
function readLogin(path: string, swap: TextSwap) {
  const text = readPlainFile(path);
  if (ifPresent(() => JSON.parse(text!)) === undefined) return undefined;
  swap.learn(path, text!);
  return swap.toChild(text!);
}

function withKeys(login: string, real: string, swap: TextSwap) {
  const shown = JSON.parse(login);
  const own = ifPresent(() => JSON.parse(readPlainFile(real)!));
  const restored = swap.fromChild(shown, own, []);
  return isDeepStrictEqual(restored, shown) ? login : JSON.stringify(restored, null, 2);
}
