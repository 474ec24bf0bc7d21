// What only the ordinary ref format can suffer.
import { describe, expect, test } from 'vitest';
import { busyRepository, COMMIT, roundTrip, stateOf, summaries } from './git-repositories.ts';
import { gitState, redo, shell, turn, undo } from './turns.ts';

describe('U8', () => {
  test.each([
    ['sed went over every file', "find . -type f | xargs sed -i 's/x/y/g'", /objects overwritten/],
    [
      'packed refs and the index hold junk',
      'echo junk > .git/packed-refs; echo junk >> .git/index',
      /index changed/,
    ],
    ['packed refs were deleted, with the stash', 'rm .git/packed-refs', /stash dropped/],
    ['a branch was emptied', ': > .git/refs/heads/side', /^branch side deleted$/],
    ['a line was added to packed refs', 'echo junk >> .git/packed-refs', /^packed-refs damaged$/],
    [
      'packed refs came to name other files of git',
      `printf '<<<<<<< HEAD\\n%s refs/../config\\n' $(git rev-parse HEAD) >> .git/packed-refs`,
      /^packed-refs damaged$/,
    ],
  ])('a repository is mended after %s', async (_, script, summary) => {
    const root = busyRepository(`git gc -q; ${COMMIT}`);
    const before = stateOf(root);
    expect(summaries(await turn(root, script))).toMatch(summary);
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect(stateOf(root)).toEqual(before);
  });

  // A stash entry with another id may be somebody's only copy, so the edit of ids spares its line.
  test.each(['s/x/y/g', '/WIP on/!y/abcdef/bcdefa/', 's/Work/Job/;s/x/y/'])(
    'reflog lines that `sed %s` rewrote are no moves of anybody else',
    async (edit) => {
      const root = busyRepository(`echo a > a.txt; git add a.txt; ${COMMIT}`);
      const state = () => [
        stateOf(root),
        shell(root, 'git fsck 2>&1; cat .git/logs/HEAD .git/logs/refs/stash .git/logs/refs/heads/*'),
      ];
      const before = state();
      await turn(root, `find . -type f | xargs sed -i '${edit}'`);
      expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
      expect(state()).toEqual(before);
    },
  );

  test('a stash entry whose id was garbled is named, and `--all` mends it', async () => {
    const root = busyRepository();
    const before = stateOf(root);
    await turn(
      root,
      'sed -i y/abcdef/bcdefa/ .git/refs/stash; sed -i "s/ [0-9a-f]* / $(cat .git/refs/stash) /" .git/logs/refs/stash',
    );
    expect((await undo(root)).kept[0].reason).toContain('stash added');
    expect(await undo(root, ['--all'])).toMatchObject({ code: 0, kept: [] });
    expect(stateOf(root)).toEqual(before);
  });

  const fromLog = (ref) => `tail -1 .git/logs/${ref} | cut -d ' ' -f 2 > .git/${ref}`;
  test.each([
    ['rm .git/refs/stash', fromLog('refs/stash')],
    [': > .git/logs/refs/stash', 'git stash -q'],
    [': > .git/refs/heads/side', fromLog('refs/heads/side')],
    ['git pack-refs --all; : > .git/refs/heads/side', 'rm .git/refs/heads/side'],
    ["git pack-refs --all; sed -i 's/$/\\r/' .git/packed-refs", "sed -i 's/\\r//' .git/packed-refs"],
  ])('no ref or reflog is lost by undoing a turn that began after `%s`', async (damage, script) => {
    const root = busyRepository(damage);
    const files = () =>
      shell(root, 'cd .git; find . -type f | grep -E "^./(logs|refs|packed-refs)" | sort | xargs sha1sum');
    const before = files();
    const { git: changes } = await turn(root, script);
    const after = gitState(root);
    expect(changes).toHaveLength(1);
    expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
    expect(files()).toBe(before);
    expect(await redo(root)).toMatchObject({ code: 0, kept: [] });
    expect(gitState(root)).toEqual(after);
  });
});

test('H14: deleted refs that were packed go back into packed-refs, around what was packed since', async () => {
  const root = busyRepository(
    "seq -f 'create refs/tags/é%g HEAD' 300 | git update-ref --stdin; git pack-refs --all",
  );
  const tags = () => shell(root, 'git show-ref --tags -d');
  const before = tags();
  await roundTrip(root, 'git tag | xargs git tag -d');
  shell(root, 'git tag é15x; git pack-refs --all');
  expect(await undo(root)).toMatchObject({ code: 0, kept: [] });
  expect(
    shell(root, 'git rev-parse -q --verify é15x >/dev/null; git tag -d é15x >/dev/null; ls .git/refs/tags'),
  ).toBe('');
  expect(tags()).toBe(before);
});
