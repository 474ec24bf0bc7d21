import type { GitChange, RefChange } from '../contract/undo.ts';

const MAX_NAMED_REFS = 6;

const counted = (count: number, one: string, many: string) => `${count} ${count === 1 ? one : many}`;
const short = (value: string | null) => value?.replace(/^([0-9a-f]{7})[0-9a-f]{33,}$/, '$1') ?? 'nothing';

/** "2 commits on main; stash dropped". Empty when nothing moved. */
export function summarize(change: GitChange, notes: string[]): string {
  const { lifecycle, head, refs, index, stash, config, hooks, pushed } = change;
  const stashes = (count: number) => (count === 1 ? 'stash' : `${count} stashes`);
  const unnamed = refs.length - MAX_NAMED_REFS;
  return [
    lifecycle && `repository ${lifecycle}`,
    head && `switched from ${short(head.before)} to ${short(head.after)}`,
    ...refs.slice(0, MAX_NAMED_REFS).map(refPhrase),
    unnamed > 0 && `${counted(unnamed, 'more ref', 'more refs')} changed`,
    // A commit or a switch changes the index as a matter of course.
    index && !head && !refs.some(({ commits }) => commits) && 'index changed',
    stash.added && `${stashes(stash.added)} added`,
    stash.dropped && `${stashes(stash.dropped)} dropped`,
    config && 'config changed',
    hooks.length && `${hooks.length === 1 ? 'hook' : 'hooks'} changed: ${hooks.join(', ')}`,
    ...notes,
    pushed.length && `pushed to ${pushed.join(', ')}, which undo does not reach`,
  ]
    .filter(Boolean)
    .join('; ');
}

function refPhrase({ name, before, after, commits }: RefChange) {
  const branch = name.replace(/^refs\/heads\//, '');
  const label = name.replace(/^refs\/heads\//, 'branch ').replace(/^refs\/tags\//, 'tag ');
  if (!after) return `${label} deleted`;
  if (commits) return `${counted(commits, 'commit', 'commits')} on ${before ? branch : `new ${label}`}`;
  return before ? `${label} moved from ${short(before)} to ${short(after)}` : `${label} created`;
}
