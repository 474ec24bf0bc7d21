// What an undo brings back, with Chimera and with each of git's methods.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { describeTree } from '../../test/support/tree.ts';
import { chimera, execArgs } from '../commands.ts';
import type { Row } from '../measure.ts';
import { shadowGit, type ShadowKind, UNDO_METHODS } from '../shadow-git.ts';
import { git, runIn } from '../trees.ts';

interface Situation {
  name: string;
  setup?: string;
  turn: string;
  /** What the user does between the turn and the undo. */
  later?: string;
}

const GIT = 'git -c user.name=Bench -c user.email=bench@example.com';

const SITUATIONS: Situation[] = [
  { name: 'Edited, added and deleted source files', turn: 'echo x > a; echo y > new; rm b' },
  {
    name: 'A binary file, a link, the executable bit',
    setup: 'ln -s a link',
    turn: "printf '\\0' > a; chmod +x b; rm link",
  },
  { name: 'An ignored `.env`', setup: 'echo KEY=1 > .env', turn: 'echo KEY=2 > .env' },
  {
    name: 'A deleted `node_modules`',
    setup: 'mkdir node_modules; echo x > node_modules/x',
    turn: 'rm -r node_modules',
  },
  { name: 'A file that the turn stopped ignoring', setup: 'echo KEY=1 > .env', turn: ': > .gitignore' },
  {
    name: 'CRLF under `text=auto`',
    setup: "echo '* text=auto' > .gitattributes; printf 'x\\r\\n' > crlf",
    turn: 'rm crlf',
  },
  { name: 'Mode 600', setup: 'chmod 600 a', turn: 'rm a' },
  { name: 'An empty folder', setup: 'mkdir empty', turn: 'rmdir empty' },
  { name: 'A file in a nested repository', setup: 'git clone -q . nested', turn: 'echo x > nested/a' },
  { name: 'A branch, after a commit', turn: `echo x > a; ${GIT} commit -qam Turn` },
  {
    name: 'Staged work, after `reset --hard`',
    setup: 'echo x > a; git add a; echo y > a',
    turn: 'git reset -q --hard',
  },
  { name: 'A dropped stash', setup: `echo x > a; ${GIT} stash -q`, turn: 'git stash drop -q' },
  { name: 'A deleted `.git`', turn: 'rm -rf .git' },
  { name: 'Your later edit to another file', turn: 'echo x > a', later: 'echo mine > b' },
  { name: 'Your later edit to the same file', turn: 'sed -i 1s/1/x/ a', later: 'echo mine >> a' },
];

/** The simplest first. With `savesState`, the project's own refs and index are noted, and set back too. */
const GIT_METHODS = [false, true].flatMap((savesState) =>
  (['plain', 'tuned -f', 'exact'] satisfies ShadowKind[]).flatMap((kind) =>
    UNDO_METHODS.map((method) => ({ kind, method, savesState })),
  ),
);

/** Gives the function that sets the refs and the index back. */
function saveState(tree: string) {
  const refs = git(tree, ['for-each-ref', '--format=%(refname) %(objectname)']).split('\n');
  const index = readFileSync(join(tree, '.git/index'));
  return () => {
    for (const ref of refs) git(tree, ['update-ref', '--create-reflog', ...ref.split(' ')]);
    writeFileSync(join(tree, '.git/index'), index);
  };
}

/** A failed step is judged like any other, by what it leaves. */
function attempt<T>(step: () => T) {
  try {
    return step();
  } catch {
    return undefined;
  }
}

export function* measure(scratch: string) {
  for (const situation of SITUATIONS) yield whatComesBack(scratch, situation);
}

/** Each contender undoes the turn in a project of its own. Right is the project in which the turn never ran. */
function whatComesBack(scratch: string, { name, setup = '', turn, later = '' }: Situation): Row {
  const shell = (tree: string, script: string) => runIn(tree, ['sh', '-ec', script]);
  const template = mkdtempSync(join(scratch, 'project-'));
  shell(
    template,
    `seq 9 > a; seq 9 > b; printf '.env\\nnode_modules\\n' > .gitignore; git init -q; git add -A`,
  );
  shell(template, `${GIT} commit -qm Start; ${setup}`);

  function outcome(runTurn: (tree: string) => () => unknown) {
    const tree = mkdtempSync(join(scratch, 'project-'));
    shell(template, `cp -a . ${tree}`);
    const undo = runTurn(tree);
    shell(tree, later);
    undo();
    const listings = existsSync(join(tree, '.git')) ? [['for-each-ref'], ['ls-files', '--stage']] : [];
    return [describeTree(tree), ...listings.map((args) => git(tree, args))];
  }
  const right = outcome(() => () => {});
  const isRight = (runTurn: Parameters<typeof outcome>[0]) => isDeepStrictEqual(outcome(runTurn), right);
  const ours = isRight((tree) => {
    // The sandbox would not let `.git` be deleted.
    chimera(tree, execArgs(['sh', '-ec', turn], '--sandbox', 'off'));
    return () => chimera(tree, ['undo']);
  });
  const best = GIT_METHODS.find(({ kind, method, savesState }) =>
    isRight((tree) => {
      const shadow = shadowGit(tree, scratch, kind);
      const restoreState = savesState ? saveState(tree) : () => {};
      const before = shadow.snapshot();
      shell(tree, turn);
      const after = attempt(shadow.snapshot);
      return () => [() => shadow.undo(method, before, after!), restoreState].forEach(attempt);
    }),
  );
  return {
    id: 'Back',
    work: name,
    chimera: ours ? 'yes' : 'NO',
    rival: best ? 'yes' : 'no',
    result: best ? `${best.kind}, \`${best.method}\`${best.savesState ? ', saved refs and index' : ''}` : '',
    target: null,
    met: null,
  };
}
