import { itemKey } from '../git/items.ts';
import type { NewOperation } from '../store/operations.ts';

/** Tests whether someone else changed an item of a repository during an operation. */
export function othersInGit(
  { kind, others = [], othersGit, othersGitItems }: NewOperation,
  commonFolder: string,
) {
  const listed = new Set([
    ...others.map((path) => itemKey('whole', path)),
    ...(othersGitItems?.[commonFolder] ?? []),
  ]);
  // Settings, and repositories that came or went, have an author like any file.
  return (item: string) =>
    kind === 'edit' || listed.has(item) || (!!othersGit && !/^(settings|whole) /.test(item));
}
