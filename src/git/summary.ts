import type { GitChange, RefChange } from '../contract/undo.ts';
import { sentence } from '../platform/sentence.ts';

const MAX_NAMED_REFS = 6;

const short = (value: string | null) => value?.replace(/^([0-9a-f]{7})[0-9a-f]{33,}$/, '$1') ?? 'nothing';

/** "2 commits on main; stash dropped". Empty when nothing moved. */
export function summarize(change: GitChange, notes: string[]): string {
  const { lifecycle, head, refs, index, stash, config, hooks, pushed } = change;
  const unnamed = refs.length - MAX_NAMED_REFS;
  const phrases = [
    lifecycle && (lifecycle === 'created' ? sentence`repository created` : sentence`repository deleted`),
    head && sentence`switched from ${short(head.before)} to ${short(head.after)}`,
    ...refs.slice(0, MAX_NAMED_REFS).map(refPhrase),
    unnamed > 0 && (unnamed === 1 ? sentence`1 more ref changed` : sentence`${unnamed} more refs changed`),
    // A commit or a switch changes the index as a matter of course.
    index && !head && !refs.some(({ commits }) => commits) && sentence`index changed`,
    stash.added && (stash.added === 1 ? sentence`stash added` : sentence`${stash.added} stashes added`),
    stash.dropped &&
      (stash.dropped === 1 ? sentence`stash dropped` : sentence`${stash.dropped} stashes dropped`),
    config && sentence`config changed`,
    hooks.length &&
      (hooks.length === 1
        ? sentence`hook changed: ${hooks[0]}`
        : sentence`hooks changed: ${hooks.join(', ')}`),
    ...notes,
    pushed.length && sentence`pushed to ${pushed.join(', ')}, which undo does not reach`,
  ];
  return phrases.reduce<string>(
    (all, phrase) => (all && phrase ? sentence`${all}; ${phrase}` : all || phrase || ''),
    '',
  );
}

function refPhrase({ name, before, after, commits }: RefChange) {
  const [, kind, bare] = /^refs\/(heads|tags)\/(.*)/s.exec(name) ?? [];
  const label = kind === 'heads' ? sentence`branch ${bare}` : kind ? sentence`tag ${bare}` : name;
  if (!after) return sentence`${label} deleted`;
  if (!commits)
    return before
      ? sentence`${label} moved from ${short(before)} to ${short(after)}`
      : sentence`${label} created`;
  const where = before ? (kind === 'heads' ? bare : name) : sentence`new ${label}`;
  return commits === 1 ? sentence`1 commit on ${where}` : sentence`${commits} commits on ${where}`;
}
