// What a change to one of git's files means depends on files that git only reads: the index is relative to HEAD, and
// a ref may be loose, packed or in a table. Those are recorded as they are when a git command begins to write.
import { readFileSync } from 'node:fs';
import { ifPresent, namesIn } from '../../platform/real-path.ts';
import { parentPath } from '../../snapshots/names.ts';
import { readSmallFile } from '../../snapshots/small-file.ts';
import { lstatOf, type Place, placeBelow } from './places.ts';

/** Snapshots hold nothing outside the workspace but git folders. */
export const isInGitFolder = (path: string) => /^\/|(^|\/)\.git\//.test(path);

const LOCK = /\/(index|HEAD|packed-refs|reftable\/tables\.list|refs\/.+)\.lock$/;

const above = ({ path, onHost }: Place): Place => ({ path: parentPath(path), onHost: parentPath(onHost) });

/** The files to record before a write in a git folder. `isFirst`: it is its thread's first there. */
export function gitContext(place: Place, isFirst: boolean): Place[] {
  const locked = LOCK.exec(place.path)?.[1];
  const name = locked ?? (isFirst ? /\.git\/(.+)/.exec(place.path)?.[1] : undefined);
  return name ? [...filesOf(name.split('/').reduce(above, place), locked)] : [];
}

function packedRefs({ onHost }: Place): string[] {
  const file = `${onHost}/packed-refs`;
  const text = lstatOf(file)?.isFile() ? ifPresent(() => readFileSync(file, 'utf8')) : undefined;
  return text?.match(/(?<= )refs\/(?!.*\.\.).+/g) ?? [];
}

function looseRefs(common: Place, name: string): string[] {
  const path = `${common.onHost}/${name}`;
  return lstatOf(path)?.isDirectory()
    ? namesIn(path).flatMap((child) => looseRefs(common, `${name}/${child}`))
    : [name];
}

function* filesOf(own: Place, locked: string | undefined): Generator<Place> {
  const common = above(own).path.endsWith('/worktrees') ? above(above(own)) : own;
  const branch = /^ref: (refs\/.+)/.exec(readSmallFile(`${own.onHost}/HEAD`) ?? '')?.[1];
  for (const name of ['HEAD', 'logs/HEAD', 'index']) yield placeBelow(own, name);
  yield placeBelow(common, 'packed-refs');
  // A loose ref hides a packed one, or is about to be packed.
  if (locked === 'packed-refs')
    for (const ref of new Set([...packedRefs(common), ...looseRefs(common, 'refs')]))
      yield placeBelow(common, ref);
  for (const ref of new Set([branch, locked, 'refs/stash']))
    if (ref?.startsWith('refs/') && !ref.includes('..'))
      yield* [ref, `logs/${ref}`].map((name) => placeBelow(common, name));
  for (const folder of new Set([own, common])) {
    const tables = readSmallFile(`${folder.onHost}/reftable/tables.list`)?.match(/^[\w-]+\.(ref|log)$/gm);
    for (const table of tables ? [...tables, 'tables.list'] : [])
      yield placeBelow(folder, `reftable/${table}`);
  }
}
