import {
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { liveProcess } from '../../platform/processes/table.ts';
import { ifPresent, namesIn, realPath } from '../../platform/real-path.ts';
import { sandboxStore } from './home-folders.ts';

const MAX_LOGIN_BYTES = 2 ** 20;

/**
 * A folder that stands in for an agent's state. Agents open their small `files` for writing and replace
 * them by rename, which a mount on a file refuses, so they get copies. Only the `logins` are copied back.
 */
export function mirrorState(
  stateFolder: string,
  logins: string[],
  files: string[],
): { folder: string; close(): void } {
  const parent = sandboxStore('children');
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  for (const name of namesIn(parent)) if (!liveProcess(Number.parseInt(name))) remove(join(parent, name));
  const folder = mkdtempSync(join(parent, `${process.pid}-`));
  for (const file of files) ifPresent(() => copyFileSync(file, join(folder, basename(file))));
  const agreed = new Map<string, string>();

  function sync(name: string) {
    const real = realPath(join(stateFolder, name));
    if (!real) return;
    const copy = join(folder, name);
    for (const [from, to] of [
      [copy, real],
      [real, copy],
    ] as const) {
      const login = readLogin(from);
      if (login === undefined || login === agreed.get(name)) continue;
      replaceFile(to, login, to === real);
      agreed.set(name, login);
      return;
    }
  }
  const syncAll = () => logins.forEach((name) => ifPresent(() => sync(name)));

  // Where no watch can be had, the logins still meet when the child ends.
  const watchers = [folder, stateFolder].map((path) =>
    ifPresent(() =>
      watch(path, { persistent: false }, (_, name) => logins.includes(name ?? '') && syncAll()).on(
        'error',
        () => {},
      ),
    ),
  );
  syncAll();
  return {
    folder,
    close() {
      for (const watcher of watchers) watcher?.close();
      syncAll();
      remove(folder);
    },
  };
}

const remove = (folder: string) => ifPresent(() => rmSync(folder, { recursive: true, force: true }));

/** Undefined for a half-written file, and for a link or a FIFO that the child put in its place. */
const readLogin = (path: string) =>
  ifPresent(() => {
    const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stat = fstatSync(file);
      if (!stat.isFile() || stat.size > MAX_LOGIN_BYTES) return undefined;
      const text = readFileSync(file, 'utf8');
      JSON.parse(text);
      return text;
    } finally {
      closeSync(file);
    }
  });

function replaceFile(path: string, text: string, flush: boolean): void {
  const draft = `${path}.${Math.random().toString(36).slice(2)}.tmp`;
  writeFileSync(draft, text, { flag: 'wx', mode: 0o600, flush });
  renameSync(draft, path);
}
