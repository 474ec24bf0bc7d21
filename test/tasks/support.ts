import { expect } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { describeTree, git, tempRepository, writeFiles } from '../support/tree.ts';

export const lines = (first = 1, last = 7) => `${first}\n2\n3\n4\n5\n6\n${last}\n`;

/** A repository with an uncommitted edit, a staged one, an untracked file and ignored ones. */
export function dirtyRepository() {
  const root = tempRepository({
    'a.txt': lines(),
    'b.txt': lines(),
    'notes.md': 'committed\n',
    '.gitignore': 'node_modules\n.env\n',
  });
  writeFiles(root, {
    'notes.md': 'uncommitted\n',
    'staged.txt': 'staged\n',
    'draft.txt': 'draft\n',
    '.env': 'PORT=1\n',
    'node_modules/m/m.js': 'old\n',
  });
  git(root, 'add', 'staged.txt');
  return root;
}

export const stateOf = (root) => ({
  files: describeTree(root),
  refs: git(root, 'for-each-ref'),
  status: git(root, 'status', '--porcelain', '--branch'),
});

/** Commands in one workspace. `ok` and `work` must succeed, and give the JSON; `refused` gives the error's code. */
export function commandsIn(cwd, options = {}) {
  const run = (...args) => chimeraJson(args, { cwd, ...options });
  async function ok(...args) {
    const { code, json } = await run(...args);
    expect({ code, error: json.error ?? null }).toEqual({ code: 0, error: null });
    return json;
  }
  return {
    run,
    ok,
    refused: async (...args) => (await run(...args)).json.error?.code,
    work: (task, script, ...flags) => ok('exec', '--task', task, ...flags, '--', 'sh', '-ec', script),
  };
}
