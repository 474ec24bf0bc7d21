// Keys are written `section.name`, in lower case and without their subsection.
import { resolve } from 'node:path';
import { expandHome, isInside } from '../../../platform/paths.ts';
import { realPath } from '../../../platform/real-path.ts';

const HARMLESS = [
  'core.(filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|safecrlf|eol|quotepath|sparsecheckout\\w*)',
  '(user|push|color|advice|rerere|status).*',
  'branch.(?!mergeoptions).*',
  '(remote|submodule).(url|pushurl|pushdefault|fetch|push|active|branch|tagopt|prune|promisor|partialclonefilter|gh-resolved)',
  '(pull|merge).(rebase|ff|conflictstyle)',
  'rebase.(autosquash|autostash|updaterefs)',
  'lfs.(repositoryformatversion|access|locksverify)',
  'init.defaultbranch|fetch.prune|gc.auto',
];
const HARMLESS_KEY = new RegExp(`^(${HARMLESS.join('|').replace(/\.(?!\*)/g, '\\.')})$`);

/** What `remote add`, `push -u` and the like write. Any other key may name a program. */
export const isHarmlessKey = (key: string) => HARMLESS_KEY.test(key);

/** It decides how the repository is read, so it cannot differ inside the sandbox and outside. */
export const isFormatKey = (key: string) =>
  /^(core\.(repositoryformatversion|bare)|extensions\..*)$/.test(key);

export const namesRemote = (key: string) => /^(branch\.(push)?remote|remote\.pushdefault)$/.test(key);
export const namesUrl = (key: string) => /\.(push)?url$/.test(key);

/** A push runs a transport helper that the address names, and the hooks of a repository that the turn could write. */
export function isHarmlessUrl(url: string, root: string, isWritable: (path: string) => boolean): boolean {
  if (url.startsWith('-') || /^[^/[]*::/.test(url)) return false;
  const scheme = /^([\w+.-]+):\/\//.exec(url)?.[1];
  if (scheme ? scheme !== 'file' : /^[^/]+:/.test(url)) return !scheme || /^(https?|ssh|git)$/.test(scheme);
  if (scheme && url.includes('%')) return false;
  const given = resolve(root, expandHome(url.replace(/^file:\/\/[^/]*/, '')));
  // Git tries these endings. A link in a writable folder can be pointed elsewhere afterwards.
  return !['', '.git', '/.git']
    .flatMap((ending) => [given + ending, realPath(given + ending)])
    .some((path) => !path || isInside('/proc', path) || isWritable(path));
}
