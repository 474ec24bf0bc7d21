import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { describeTree, tempRepository } from '../support/tree.ts';
import { gitState, pathsOf, redo, shell, turn, undo } from './turns.ts';

/** The environment in which `git` is new enough for reftable, and makes repositories with it. */
export const REFTABLE = {
  PATH: join(process.env.NEW_GIT, 'bin') + delimiter + process.env.PATH,
  GIT_DEFAULT_REF_FORMAT: 'reftable',
};

export const COMMIT = 'echo $RANDOM$RANDOM >> a; git commit -qam Work';
export const summaries = ({ git }) => git.map(({ summary }) => summary).join(' | ');
export const stateOf = (root, ...repositories) => [
  describeTree(root),
  ...[root, ...repositories].map(gitState),
];

/** Two branches, a tag, a stash, and work that is staged, unstaged and untracked. */
export function busyRepository(setup = '') {
  const root = tempRepository({ a: 'a\n', b: 'b\n', c: 'c\n' });
  shell(
    root,
    `git switch -qc side; echo side > a; git commit -qam Side; git switch -q main; ${COMMIT}; git tag -am v1 v1
     echo stashed > c; git stash -q; echo staged > b; git add b; echo unstaged >> b; echo new > new; ${setup}`,
  );
  return root;
}

export async function roundTrip(root, script, { repositories = [], ...options } = {}) {
  const before = stateOf(root, ...repositories);
  const receipt = await turn(root, script, options);
  const after = existsSync(join(root, '.git')) && stateOf(root);
  expect(await undo(root, [], options)).toMatchObject({ code: 0, kept: [] });
  expect(stateOf(root, ...repositories)).toEqual(before);
  expect(await redo(root, [], options)).toMatchObject({ code: 0, kept: [] });
  expect(existsSync(join(root, '.git')) && stateOf(root)).toEqual(after);
  expect(pathsOf(receipt.changes).filter((path) => path.includes('.git/'))).toEqual([]);
  return receipt;
}
