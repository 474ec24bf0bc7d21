import { chmodSync, chownSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { splitCommand } from '../../src/platform/argv.ts';
import { AS_NORMAL_USER, chimera, chimeraJson } from '../support/cli.ts';
import { startServer } from '../support/server.ts';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { newHome, SANDBOXES, USERS } from './setting.ts';

const exec = (script, options, ...flags) =>
  chimeraJson(['exec', ...flags, '--', 'sh', '-c', script], options);

test.each(SANDBOXES)(
  'B4, B11: %s, silent refusals get the narrowest lines, and those are enough',
  async (_, prefix) => {
    const home = newHome({ 'notes/a': '' });
    const cwd = join(home, 'project');
    git(home, 'clone', '-q', tempRepository({ a: '' }), cwd);
    git(home, 'init', '-q', '--bare', 'remote.git');
    const script = `(mkdir -p ~/.tool/a && touch ~/.tool/a/b; echo x > ~/.toolrc; echo x > ~/notes/a
    git push ../remote.git HEAD:refs/heads/new; git worktree add --detach ../linked
    git config --global a.b c; echo x > ~/remote.git/hooks/update) >/dev/null 2>&1`;
    const { json } = await exec(script, { cwd, prefix });
    const paths = ['.tool', '.toolrc', 'notes/a', 'remote.git', 'linked'].map((name) => join(home, name));
    expect(json.blocked.map(({ allow }) => allow)).toEqual(paths.map((path) => `--allow-write ${path}`));
    expect(existsSync(paths[0])).toBe(false);

    const allowed = await exec(
      script,
      { cwd, prefix },
      ...json.blocked.flatMap(({ allow }) => splitCommand(allow)),
    );
    expect(['.tool/a/b', '.toolrc', 'notes/a', 'linked/a'].map((name) => readText(home, name))).toEqual([
      '',
      'x\n',
      'x\n',
      '',
    ]);
    expect(git(paths[3], 'rev-parse', 'new')).toBe(git(cwd, 'rev-parse', 'HEAD'));
    expect(allowed.json.blocked.map(({ allow }) => allow)).toEqual([
      `--allow-write ${home}/remote.git/hooks`,
    ]);
  },
);

test.each(USERS)(
  'B11: as %s, a remembered line opens that folder alone, is listed and can be removed',
  async (_, prefix) => {
    const home = newHome();
    const cwd = tempFolder();
    const { client } = await startServer(cwd, { prefix });
    const turn = (name) => exec(`mkdir -p ~/.tool/${name} ~/.other`, { cwd, prefix });

    const [{ allow }] = (await turn('blocked')).json.blocked;
    await client.remember({ allow });
    expect(await client.allowances()).toEqual([`--allow-write ${home}/.tool`]);
    await turn('allowed');
    await client.forgetAllowance({ allow });
    expect(await client.allowances()).toEqual([]);
    await turn('removed');
    expect(
      ['.tool/allowed', '.tool/removed', '.other'].filter((path) => existsSync(join(home, path))),
    ).toEqual(['.tool/allowed']);
  },
);

const named = ({ stderr }) => [...stderr.matchAll(/(\S+)\s+is\s+allowed\s+but/g)].map(([, path]) => path);

test.each(SANDBOXES)(
  '%s, an allowed path that cannot be made is named, and works once it exists',
  async (_, prefix) => {
    const home = newHome();
    const cwd = tempFolder();
    const allowed = [join(home, '.tool'), join(home, 'out'), join(home, 'out/a.txt'), join(cwd, 'b.txt')];
    const run = (script) =>
      chimera(['exec', ...allowed.flatMap((path) => ['--allow-write', path]), '--', 'sh', '-ec', script], {
        cwd,
        prefix,
      });
    expect(named(await run('true'))).toEqual([allowed[0]]);
    mkdirSync(allowed[0]);
    expect(named(await run('touch ~/.tool/a ~/out/a.txt b.txt'))).toEqual([]);
    expect([readText(home, '.tool/a'), readText(home, 'out/a.txt'), readText(cwd, 'b.txt')]).toEqual([
      '',
      '',
      '',
    ]);
  },
);

test('a missing path is named too where its folder is read-only, or where only the checks may write it', async () => {
  const home = newHome();
  mkdirSync(join(home, 'locked'), 0o555);
  const [locked, forChecks] = [join(home, 'locked/out'), join(home, '.tool')];
  const run = (...flags) =>
    chimera(['exec', '--allow-write', locked, '--verifier-allow-write', forChecks, ...flags, '--', 'true'], {
      cwd: tempFolder(),
      prefix: AS_NORMAL_USER,
    });
  expect(named(await run())).toEqual([locked, forChecks]);
  expect(named(await run('--no-verify'))).toEqual([locked]);
});

test('the program is told why, and no line opens the whole home folder', async () => {
  const home = newHome();
  const script = 'mkdir ~/.tool > told 2>&1; mktemp ~/.a.XXXX; mkdir -p /usr; rm -f /usr/missing; true';
  const cwd = tempFolder();
  const { json } = await exec(script, { cwd });
  expect(readText(cwd, 'told')).toContain(`ask the user for: --allow-write ${home}/.tool\nmkdir: `);
  expect(json.blocked).toHaveLength(1);
  expect(json.refused_writes).toEqual([
    expect.objectContaining({ path: expect.stringContaining(`${home}/.a.`) }),
  ]);
});

test.each(USERS)(
  'B8: as %s, a report in /tmp and a plan are kept, and the receipt says where',
  async (_, prefix) => {
    const home = newHome({ '.ssh/key.md': 'secret', 'bin/claude': '#!/bin/sh\neval "$1"\n' });
    const script = `echo report > /tmp/new; mv /tmp/new /tmp/report.md; echo plan > ~/.claude/plans/a.md; echo note > ~/.claude/note.md
    mkdir /tmp/out; echo x > /tmp/out/key.md; rm -r /tmp/out; ln -s ~/.ssh /tmp/out; echo x > $(mktemp); echo x > /tmp/gone.md; rm /tmp/gone.md`;
    chmodSync(join(home, 'bin/claude'), 0o755);
    const { json } = await chimeraJson(['exec', '--', join(home, 'bin/claude'), script], {
      cwd: tempFolder(),
      prefix,
    });
    expect(json.kept_files.map(({ path, copy }) => [path, readText(copy, '')])).toEqual([
      ['/tmp/report.md', 'report\n'],
      [`${home}/.claude/note.md`, 'note\n'],
    ]);
    expect(readText(home, '.claude/plans/a.md')).toBe('plan\n');
  },
);

test.each(USERS)("B7: ssh starts as %s, with someone else's file in ssh_config.d", async (_, as) => {
  const folder = tempFolder({ 'a.conf': 'Port 2022\n' });
  const isRoot = process.getuid() === 0;
  if (isRoot) chownSync(join(folder, 'a.conf'), 4242, 4242);
  // A normal user cannot give a file away, but root owns this one, and it holds only comments.
  const foreign = isRoot ? [] : ['--ro-bind', '/etc/gai.conf', '/etc/ssh/ssh_config.d/b.conf'];
  const users = join(
    tempFolder({ passwd: `me:x:${process.getuid()}:0::/:/bin/sh\nuser:x:1000:1000::/:/bin/sh\n` }),
    'passwd',
  );
  const mounts = ['--bind', folder, '/etc/ssh/ssh_config.d', ...foreign, '--ro-bind', users, '/etc/passwd'];
  const prefix = ['bwrap', '--dev-bind', '/', '/', ...mounts, ...as];
  expect((await exec('ssh -G host', { cwd: tempFolder(), prefix })).stderr).toContain('port 2022');
});
