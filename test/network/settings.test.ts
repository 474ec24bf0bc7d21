// Whose settings count: the user's own, wherever they keep them, and never what a turn has written.
import { mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Placeholders } from '../../src/sandbox/keys/placeholders.ts';
import { userProxies } from '../../src/sandbox/network/configured-hosts.ts';
import { remoteHosts, watchRemotes } from '../../src/sandbox/network/remote-hosts.ts';
import { filteredPolicy, newHome, policyFor, shell, withVariables } from '../sandbox/setting.ts';
import { git, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';

function hostsOfNextChild(workspace) {
  const end = watchRemotes(workspace);
  const hosts = remoteHosts(workspace);
  end();
  return hosts;
}

test('B1: a remote that an offline shell added does not count, also after a move or in a new repository', async () => {
  const root = tempRepository({ 'below/file': '' });
  git(root, 'remote', 'add', 'origin', 'https://forge.test/a.git');
  const offline = (workspace) =>
    policyFor(workspace, { network: false, allow: { allow_write: [join(root, '.git/config')] } });
  const add = (host) => `printf '[remote "${host}"]\\nurl = https://${host}/b.git\\n' >> .git/config`;
  await shell(`${add('added.test')}; ${add('forge.test')}`, offline(root));
  expect(git(root, 'remote')).toContain('added.test');
  expect(new Set(hostsOfNextChild(root))).toEqual(new Set(['forge.test']));

  await shell(`git init -q; ${add('nested.test')}`, offline(join(root, 'below')));
  expect(git(join(root, 'below'), 'remote')).toBe('nested.test');
  expect(hostsOfNextChild(join(root, 'below'))).toEqual([]);

  const moved = join(tempFolder(), 'moved');
  renameSync(root, moved);
  expect(new Set(hostsOfNextChild(moved))).toEqual(new Set(['forge.test']));

  const other = tempRepository({ file: '' });
  git(other, 'remote', 'add', 'origin', 'https://added.test/mine.git');
  expect(hostsOfNextChild(other)).toEqual(['added.test']);
});

test("a proxy is known wherever the user's settings name it, and no variable gives its password", async () => {
  newHome({
    '.claude/settings.json': JSON.stringify({ env: { HTTPS_PROXY: 'http://localhost:3001' } }),
    '.gradle/gradle.properties': 'systemProp.https.proxyHost=localhost\nsystemProp.https.proxyPort=3002\n',
    '.m2/settings.xml': '<proxy>\n<port>3003</port>\n<host>localhost</host>\n</proxy>',
    '.curlrc': 'proxy = localhost:3004\n',
  });
  withVariables({
    YARN_HTTPS_PROXY: 'http://me:Zq81@localhost:3005',
    npm_config_proxy: 'me:Zq81@localhost:3006',
    APP_API_PROXY: 'http://localhost:3007',
  });
  const workspace = tempFolder();
  const policy = filteredPolicy(workspace, 'claude');
  const ports = userProxies(policy).flatMap(({ port }) => (port.startsWith('300') ? port : []));
  expect(ports.sort()).toEqual(['3001', '3002', '3003', '3004', '3005', '3006']);
  const { stdout } = await shell('echo $YARN_HTTPS_PROXY $npm_config_proxy', policy);
  expect(stdout).toBe('http://localhost:3005 localhost:3006\n');
});

test('an apiKeyHelper that the turn could change does not run outside', () => {
  const home = newHome({ 'own.sh': '', 'open/key.sh': '' });
  const workspace = tempFolder({ 'key.sh': '' });
  mkdirSync(join(home, 'bin'));
  symlinkSync(join(workspace, 'key.sh'), join(home, 'bin/linked'));
  withVariables({ PATH: `${join(home, 'bin')}:${process.env.PATH}` });
  const policy = policyFor(workspace, { agent: 'claude', allow: { allow_write: [join(home, 'open')] } });
  const helpers = ['sh ~/own.sh', '~/bin/linked', 'linked', 'sh "$HOME/open/key.sh"', `${workspace}/key.sh`];
  const outside = helpers.filter((apiKeyHelper) => {
    writeFiles(home, { '.claude/settings.json': JSON.stringify({ apiKeyHelper }) });
    return new Placeholders(policy, {}).fingerprint !== '';
  });
  expect(outside).toEqual(['sh ~/own.sh']);
});
