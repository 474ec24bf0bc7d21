import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isHarmlessUrl } from '../../src/sandbox/confinement/git/config-keys.ts';
import { CHECKOUT, chimera, chimeraJson } from '../support/cli.ts';
import { git, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { SANDBOXES, USERS } from './setting.ts';

const exec = (script, cwd, prefix) => chimeraJson(['exec', '--', 'sh', '-ec', script], { cwd, prefix });

test.each(SANDBOXES)(
  'B3: %s, upstreams and remotes are saved, and a hook path is held back',
  async (_, prefix) => {
    const cwd = tempRepository({ 'hooks/pre-commit': '#!/bin/sh\ntouch hook-ran\n' });
    const remote = tempFolder();
    git(cwd, 'clone', '-q', '--bare', '.', remote);
    git(remote, 'branch', 'colleague');
    const before = readText(cwd, '.git/config');
    const first = await exec(
      `chmod +x hooks/*; git config core.hooksPath hooks; git config alias.a '!echo "$0"'; git remote add near ./near
     git remote add origin ${remote}; git fetch -q origin; git switch -q colleague; git branch -m mine
     if git config extensions.worktreeConfig true; then exit 1; fi`,
      cwd,
      prefix,
    );
    expect(first.code, first.stderr).toBe(0);
    expect(git(cwd, 'rev-parse', '--abbrev-ref', 'mine@{upstream}')).toBe('origin/colleague');
    expect(readText(cwd, '.git/config')).not.toMatch(/hooks|alias|\.\/near|worktree|branch "colleague/i);
    expect(first.json).toMatchObject({
      attribution: 'observed',
      hazards: [],
      blocked: [{ allow: `--allow-write ${cwd}/.git/config` }],
      inside_only: [
        { key: 'core.hookspath', command: 'git config core.hookspath hooks' },
        { key: 'alias.a' },
        { key: 'remote.near.url' },
      ],
    });

    const next = await exec('git commit -q --allow-empty -m Next', cwd, prefix);
    expect([existsSync(join(cwd, 'hook-ran')), next.json.inside_only]).toEqual([true, undefined]);

    for (const { json } of [next, first])
      expect((await chimera(['undo', json.turn_id], { cwd })).code).toBe(0);
    expect(readText(cwd, '.git/config')).toBe(before);
    execFileSync('sh', ['-c', first.json.inside_only[1].command], { cwd });
    expect(git(cwd, 'config', 'alias.a')).toBe('!echo "$0"');
  },
);

test('B3: a remote keeps its URL outside for as long as a branch names it', async () => {
  const cwd = tempFolder();
  git(cwd, 'clone', '-q', tempRepository({ a: '' }), '.');
  const { json } = await exec('git config --unset remote.origin.url', cwd);
  expect(json.inside_only).toMatchObject([{ key: 'remote.origin.url' }]);
  expect(readText(cwd, '.git/config')).toContain('url =');
  const other = tempFolder();
  git(other, 'clone', '-q', cwd, '.');
  await exec('git remote remove origin', other);
  expect(git(other, 'remote')).toBe('');
});

test.each(USERS)('B2: as %s, husky’s hook refuses a commit in a new worktree', async (_, prefix) => {
  const main = tempRepository({ '.husky/pre-commit': 'touch hook-ran; exit 1\n' });
  const husky = join(CHECKOUT, 'node_modules/husky/bin.js');
  execFileSync(process.execPath, [husky], { cwd: main });
  const cwd = join(tempFolder(), 'linked');
  git(main, 'worktree', 'add', '-q', cwd);
  const { json } = await exec(`node ${husky}; git commit -q --allow-empty -m Refused`, cwd, prefix);
  expect([existsSync(join(cwd, 'hook-ran')), git(cwd, 'log', '--format=%s')]).toEqual([true, 'Start']);
  expect(json).toMatchObject({ sandbox: { active: true }, blocked: [] });
});

test('B2: in a linked worktree, the user’s later value wins over a held one, and their own keys stay', async () => {
  const main = tempRepository({ a: '' });
  const cwd = join(tempFolder(), 'linked');
  git(main, 'worktree', 'add', '-q', cwd);
  git(main, 'config', 'core.pager', 'mine');
  await exec('git config --unset core.pager; git config core.editor held; git config user.name Agent', cwd);
  expect(['core.pager', 'user.name'].map((key) => git(main, 'config', key))).toEqual(['mine', 'Agent']);
  git(main, 'config', 'core.editor', 'later');
  const { stderr } = await exec('git config --get-regexp "core.(pager|editor)"', cwd);
  expect(stderr.match(/^core\..*/gm)).toEqual(['core.editor later']);
});

test('B3: the user changes the config in mid-turn, which takes the mount away, and still nothing goes live', async () => {
  const cwd = tempRepository({ a: '' });
  const script = `git config agent.first held; git config user.name First; touch ready; until test -e go; do sleep 0.02; done
    git config core.fsmonitor planted; git remote add agent ../agent; echo '[core] pager = planted' >> .git/config`;
  const turn = exec(script, cwd);
  await expect.poll(() => existsSync(join(cwd, 'ready'))).toBe(true);
  git(cwd, 'config', 'alias.mine', 'status');
  writeFiles(cwd, { go: '' });
  const { json } = await turn;
  expect(json.inside_only.map(({ key }) => key)).toEqual(['agent.first', 'core.fsmonitor']);
  expect(readText(cwd, '.git/config')).toMatch(
    /^(?![^]*(planted|held))[^]*First[^]*mine = status[^]*remote "agent"/,
  );

  await chimera(['undo'], { cwd });
  expect(readText(cwd, '.git/config')).toContain('mine = status');
});

test('B3: a remote is held back wherever the turn could write its hooks', async () => {
  const main = tempRepository({ a: '' });
  const cwd = join(tempFolder(), 'linked');
  git(main, 'worktree', 'add', '-q', cwd);
  const { json } = await exec(`git remote add cache ~/.npm/x.git; git remote add common ${main}/.git/x`, cwd);
  expect(json.inside_only?.map(({ key }) => key)).toEqual(['remote.cache.url', 'remote.common.url']);
  expect(readText(main, '.git/config')).not.toContain('url');
});

test('B3: an address is held back where a push could run a program through it', () => {
  const held = [
    'ext::sh -c x',
    'helper://host/a',
    './bare',
    'bare',
    'file:///w/bare',
    '/w/../w/bare',
    '-oProxyCommand=x:a',
  ];
  const saved = ['https://host/a.git', 'git@host:a.git', 'ssh://git@[::1]/a', '../mirror', '/srv/mirror'];
  expect(
    [...held, ...saved].filter((url) => isHarmlessUrl(url, '/w', (path) => path.startsWith('/w/'))),
  ).toEqual(saved);
});
