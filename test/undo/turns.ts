import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { git } from '../support/tree.ts';

/** What the user does, outside any turn. */
export const shell = (cwd, script) =>
  execFileSync('bash', ['-ec', script], { cwd, encoding: 'utf8', stdio: 'pipe' });

/** Runs a shell script as a turn through the built CLI, and gives its receipt. */
export async function turn(cwd, script, options = {}) {
  const args = ['exec', '-C', cwd, '--no-verify', '--sandbox', 'off', '--', 'bash', '-ec', script];
  const { code, json, stderr } = await chimeraJson(args, { cwd, ...options });
  expect(code, stderr + JSON.stringify(json.error)).toBe(0);
  return json;
}

const reverse =
  (command) =>
  async (cwd, args = [], options = {}) => {
    const { code, json } = await chimeraJson([command, '-C', cwd, ...args], { cwd, ...options });
    return { code, ...json };
  };
export const undo = reverse('undo');
export const redo = reverse('redo');

/** The environment in which the CLI is killed just before its `step`-th write to `root` or the journal. */
export const killing = (step, root) => ({
  NODE_OPTIONS: `--import=${join(import.meta.dirname, 'kill-at.entry.js')}`,
  KILL_AT: `${step}`,
  KILL_IN: root,
});

/** Whether the command came as far as that. */
export const killedAt = async (step, root, args, prefix) =>
  (await chimera(args, { cwd: root, env: killing(step, root), prefix })).signal === 'SIGKILL';

export const NOTHING = {
  code: 0,
  ok: true,
  restored: [],
  removed: [],
  merged: [],
  folders: [],
  conflicts: [],
  failed: [],
  git: [],
};

export const pathsOf = (list) => list.map(({ path }) => path);

/** `count` numbered lines, with some of them replaced. */
export const numbered = (count, replaced = {}, end = '\n') =>
  Array.from({ length: count }, (_, index) => (replaced[index + 1] ?? `line ${index + 1}`) + end).join('');

/** All that git itself says of a repository. Throws if `git fsck` finds a fault. */
export function gitState(folder) {
  git(folder, 'fsck', '--full');
  if (process.env.GIT_DEFAULT_REF_FORMAT) git(folder, 'refs', 'verify', '--strict');
  return {
    refs: git(folder, 'for-each-ref'),
    status: git(folder, '--no-optional-locks', 'status'),
    index: git(folder, 'ls-files', '--stage', '-v'),
    stash: git(folder, 'stash', 'list', '--format=%H %gs'),
    reflog: git(folder, 'reflog', '--all').split('\n').sort(),
    config: git(folder, 'config', '--local', '--list'),
  };
}
