import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RunningGit } from '../../src/apply/disk/running-git.ts';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { numbered, pathsOf, shell, turn, undo } from './turns.ts';

/** A turn's commit, and the user's uncommitted work. Git refuses to merge `side`, and pauses after its reset. */
async function beforeRefusedMerge(pause) {
  const root = tempRepository({ a: 'old\n', both: numbered(9), mine: 'old\n' });
  shell(root, 'git checkout -qb side; touch side; git add side; git commit -qm Side; git checkout -q -');
  await turn(root, 'echo agent > a; sed -i 1s/.*/agent/ both; git commit -qam Turn');
  shell(root, 'sed -i 9s/.*/user/ both; echo user | tee mine staged; git add staged');
  const paused = join(tempFolder(), 'paused');
  const hook = `#!/bin/sh\nif grep -qx old mine && mkdir ${paused}; then ${pause}; fi\n`;
  writeFileSync(join(root, '.git/hooks/post-index-change'), hook, { mode: 0o755 });
  return { root, paused };
}

async function mergeUntilPaused({ root, paused }) {
  const ended = once(execFile('git', ['merge', '--no-edit', 'side'], { cwd: root }), 'exit');
  await expect.poll(() => existsSync(paused)).toBe(true);
  return { ended };
}

const usersWork = (root) => ['mine', 'staged', 'both'].map((path) => readText(root, path));

test('an undo waits for a merge that has put the uncommitted work aside', async () => {
  const place = await beforeRefusedMerge('sleep 2');
  const { ended } = await mergeUntilPaused(place);
  expect(await undo(place.root, ['--path', 'a', '--path', 'both'])).toMatchObject({ code: 0, failed: [] });
  await ended;
  expect(usersWork(place.root)).toEqual(['user\n', 'user\n', numbered(9, { 9: 'user' })]);
  expect(readText(place.root, 'a')).toBe('old\n');
});

test("a merge that starts in the middle of an undo keeps the user's work, and git's state stays whole", async () => {
  const { root, paused } = await beforeRefusedMerge('sleep 1');
  // A removal comes first, and is the moment at which the merge starts.
  await turn(root, 'echo turn | tee added a; git add added; git commit -qm Next added a');
  shell(root, 'echo more >> a');
  const head = git(root, 'rev-parse', 'HEAD');
  const env = {
    NODE_OPTIONS: `--import=${join(import.meta.dirname, 'save-at.entry.js')}`,
    SAVE: `(git merge --no-edit side; mkdir ${paused}/ended) & until [ -d ${paused} ]; do sleep 0.02; done`,
    SAVE_AT: join(root, 'added'),
  };
  const { failed } = await undo(root, ['--on-conflict', 'keep'], { env });
  await expect.poll(() => existsSync(join(paused, 'ended'))).toBe(true);
  expect(usersWork(root)).toEqual(['user\n', 'user\n', numbered(9, { 1: 'agent', 9: 'user' })]);
  expect(pathsOf(failed)).toContain('.git/index');
  expect(git(root, 'rev-parse', 'HEAD')).toBe(head);
});

test('a git that waits for something else holds an undo up only for a while', async () => {
  const root = tempRepository({ a: 'old' });
  await turn(root, 'echo agent > a');
  const waiting = execFile('git', ['checkout', '--pathspec-from-file=-'], { cwd: root });
  onTestFinished(() => void waiting.kill());
  expect(await undo(root)).toMatchObject({ code: 0, restored: ['a'] });
  expect(waiting.exitCode).toBeNull();
});

test('a shell that becomes git is noticed, and a git in another folder is not', async () => {
  const [root, other] = [tempRepository({ a: 'a' }), tempRepository({ a: 'a' })];
  const child = execFile('sh', ['-c', 'read go; exec git checkout --pathspec-from-file=-'], { cwd: root });
  onTestFinished(() => void child.kill());
  const [here, elsewhere] = [new RunningGit(root), new RunningGit(other)];
  expect(here.shouldWait()).toBe(false);
  child.stdin.write('\n');
  await expect.poll(() => here.shouldWait()).toBe(true);
  expect(elsewhere.shouldWait()).toBe(false);
});
