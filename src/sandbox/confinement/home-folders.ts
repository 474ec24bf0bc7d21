import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { chimeraFolders } from '../../platform/paths.ts';
import { liveProcess } from '../../platform/processes/table.ts';
import { ifPresent, namesIn, realPath } from '../../platform/real-path.ts';
import type { Mirror, Rule, Rules, Subject } from './rules.ts';

export const inHome = (...parts: string[]) => join(homedir(), ...parts);

const XDG_DEFAULTS = { CACHE: '.cache', CONFIG: '.config', DATA: '.local/share', STATE: '.local/state' };

export const inXdg = (kind: keyof typeof XDG_DEFAULTS, ...parts: string[]) =>
  join(process.env[`XDG_${kind}_HOME`] || inHome(XDG_DEFAULTS[kind]), ...parts);

/** Where Chimera keeps what exists only for sandboxed children. */
export const sandboxStore = (...parts: string[]) => join(chimeraFolders().state, 'sandbox', ...parts);

/** The same, for one workspace, repository or state folder. */
export const storeOf = (owner: string, ...parts: string[]) =>
  sandboxStore('by-path', createHash('sha256').update(owner).digest('hex').slice(0, 16), ...parts);

export const removeFolder = (folder: string) =>
  ifPresent(() => rmSync(folder, { recursive: true, force: true }));

/** A new folder for one child. Those that a killed Chimera left behind go first. */
export function childFolder(): string {
  const parent = sandboxStore('children');
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  for (const name of namesIn(parent))
    if (!liveProcess(Number.parseInt(name))) removeFolder(join(parent, name));
  return mkdtempSync(join(parent, `${process.pid}-`));
}

/** A folder in which a program expects to write freely, and which holds things that run later outside. */
interface SharedFolder {
  path: string;
  /** Writable and kept. A name that ends in `/` is a folder, made if it is missing. */
  kept?: string[];
  /** Folders of programs. Sandboxed children share their own, which nothing outside ever runs. */
  separate?: string[];
  /** Entries that the child makes anew for itself. */
  fresh?: RegExp;
  mirror?: Mirror;
  redirect?: Rule['redirect'];
}

const MAX_COPIED_BYTES = 2 ** 20;

/** The child changes only what is listed. Whatever else it writes is refused, or goes when the child does. */
export function shareFolder(rules: Rules, folder: SharedFolder, subject: Subject): void {
  const root = realPath(folder.path);
  if (!root) return;
  rules.set(root, 'scratch', subject, { create: true, mirror: folder.mirror, redirect: folder.redirect });
  for (const name of namesIn(root)) {
    if (folder.fresh?.test(name) || folder.mirror?.logins.includes(name)) continue;
    const path = join(root, name);
    const stat = folder.mirror && ifPresent(() => lstatSync(path));
    if (stat?.isFile() && stat.size <= MAX_COPIED_BYTES) rules.set(path, 'read', subject, { copied: true });
    else rules.show(path, subject);
  }
  for (const { name } of folder.mirror?.answers ?? []) {
    const path = join(root, name);
    rules.set(path, 'read', 'settings', { source: realPath(path) ?? path, copied: true });
  }
  for (const name of folder.kept ?? [])
    rules.set(resolve(root, name), 'write', subject, { create: name.endsWith('/') });
  for (const name of folder.separate ?? []) separateFolder(rules, join(root, name), subject);
}

export function separateFolder(rules: Rules, path: string, subject: Subject, more?: Partial<Rule>): void {
  const real = realPath(path);
  if (!real) return;
  const source = sandboxStore('programs', real.split(/[\\/]/).slice(-2).join('-').replace(/^\./, ''));
  rules.set(real, 'write', subject, { source, create: true, ...more });
}
