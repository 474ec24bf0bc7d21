// An item is a part of a repository's state that has one author, and goes back by itself.

/** `name` is a ref's name, a stash entry's commit, or the git folder of a worktree or of a whole repository. */
export const itemKey = (
  part: 'whole' | 'ref' | 'head' | 'index' | 'stash' | 'objects' | 'settings',
  name = '',
) => `${part} ${name}`;

/** A ref store as a whole: its damage, its repair, or a change of its format. */
export const STORE_ITEM = itemKey('ref', 'packed-refs');

/** The keys of some items, by the common folder of their repository. */
export type GitItems = Record<string, string[]>;
