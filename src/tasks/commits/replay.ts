import type { ScratchGit } from './scratch-git.ts';

const MAX_REPLAYED = 200;

/**
 * Makes the commits from `base` to `tip` again on top of `onto`, each with its message, author and dates, and gives
 * the last. One that changes nothing there is left out. null if one is a merge, or collides.
 */
export async function replayCommits(
  git: ScratchGit,
  { base, tip, onto }: Record<'base' | 'tip' | 'onto', string>,
) {
  const ask = async (args: string[], input?: string) => (await git.run(args, { input })).trim();
  const store = (text: string) => ask(['hash-object', '-t', 'commit', '-w', '--stdin'], text);
  if ((await ask(['merge-base', base, tip])) !== base) return null;
  const listed = await ask(['rev-list', '--reverse', '--parents', tip, `^${base}`, `^${onto}`]);
  const commits = listed
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split(' '));
  if (commits.length > MAX_REPLAYED || commits.some((ids) => ids.length !== 2)) return null;

  let [last, tree] = [onto, await ask(['rev-parse', `${onto}^{tree}`])];
  for (const [commit, parent] of commits as [string, string][]) {
    const text = await git.run(['cat-file', 'commit', commit]);
    const end = text.indexOf('\n\n');
    // A signature is of the commit as it was.
    const people = text
      .slice(0, end)
      .split('\n')
      .filter((line) => /^(author|committer|encoding) /.test(line));
    const like = (withTree: string, after: string) =>
      store([`tree ${withTree}`, `parent ${after}`, ...people].join('\n') + text.slice(end));
    // A stand-in for `last` on the commit's own parent makes that parent the base of the merge.
    const merged = await ask(['merge-tree', '--write-tree', await like(tree, parent), commit]).catch(
      () => null,
    );
    if (!merged) return null;
    if (merged !== tree) [last, tree] = [await like(merged, last), merged];
  }
  return last;
}
