import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { shownPorts } from '../../src/sandbox/network/host-ports.ts';
import { USERS, withVariables } from '../sandbox/setting.ts';
import { AS_NORMAL_USER, CHECKOUT, WITHOUT_WRITE_LOG } from '../support/cli.ts';
import { tempRepository, tempFolder, writeFiles } from '../support/tree.ts';
import { startWorld } from './world.ts';

const SETUPS = [...USERS, ['a normal user without the write log', [...AS_NORMAL_USER, ...WITHOUT_WRITE_LOG]]];
const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;
const greetingOf = (host, port) => `head -1 < /dev/tcp/${host}/${port}`;
const hostsOf = ({ network }, allowed) =>
  network.flatMap((each) => (each.allowed === allowed ? `${each.host}:${each.port}` : [])).sort();
const serverOn = (port, says) =>
  `require('http').createServer((_, r) => r.end('${says}\\n')).listen(${port}, () => console.log('listening'))`;

test.each(SETUPS)('B1: only listed hosts are reached, by any client, as %s', async (_, as) => {
  await using world = await startWorld();
  const cwd = tempFolder({
    '.npmrc': 'registry=http://project.test/\n',
    '.chimera.jsonc': '{"allow_host": ["project.test"], "network": "open"}',
  });
  writeFiles(world.lab.home, { '.npmrc': 'registry=http://registry.test/\n; see http://other.test\n' });
  const receipt = await world.exec(
    `curl -sS http://allowed.test https://allowed.test https://a.b.wild.test http://registry.test https://registry.npmjs.org
     ${greetingOf('db.test', 5432)}; ${greetingOf('10.9.0.1', 5432)}; ${greetingOf('localhost', 5432)}
     ssh -v -F none -o BatchMode=yes allowed.test 2>&1 | grep -o 'software version world'
     curl -sS http://other.test/secret http://project.test/secret https://other.test/secret http://db.test/secret
     getent hosts nothing.invalid || echo no such name
     curl -sS http://localhost:5999`,
    {
      cwd,
      as,
      flags: ['allowed.test', '*.wild.test', 'db.test:5432', '10.9.0.1:5432'].flatMap((host) => [
        '--allow-host',
        host,
      ]),
    },
  );
  expect(
    receipt.output
      .split('\n')
      .filter((line) => !line.includes('not trusted'))
      .slice(0, 9),
  ).toEqual([
    ...['allowed.test', 'allowed.test', 'a.b.wild.test', 'registry.test', 'registry.npmjs.org'].map(
      (host) => `hello from ${host}`,
    ),
    'remote database',
    'remote database',
    'local database',
    'software version world',
  ]);
  expect(receipt.output).toContain('The user can allow it with: chimera allow other.test');
  if (as.length <= AS_NORMAL_USER.length)
    expect(receipt.output).toContain('refused other.test:443. The user can');
  expect(receipt.output).toMatch(/alert access denied[^]*no such name\n.*Couldn't connect/);
  expect(world.requests().filter(({ path }) => path === '/secret')).toEqual([]);
  expect(hostsOf(receipt, false)).toEqual([
    'db.test:80',
    'other.test:443',
    'other.test:80',
    'project.test:80',
  ]);
  expect(hostsOf(receipt, true)).toEqual(
    '10.9.0.1:5432 a.b.wild.test:443 allowed.test:22 allowed.test:443 allowed.test:80 db.test:5432 localhost:5432 registry.npmjs.org:443 registry.test:80'.split(
      ' ',
    ),
  );
  expect(receipt.blocked.map(({ allow }) => allow)).toEqual(
    ['other.test', 'project.test', 'db.test'].map((host) => `--allow-host ${host}`),
  );
  expect(receipt.posture).toContain('the network is limited to listed hosts');
});

test('the checks are behind the filter, and --network open lifts it', async () => {
  await using world = await startWorld();
  const cwd = tempFolder();
  const check = ['exec', '--json', '--verify', 'curl -fsS http://10.9.0.1'];
  const run = (...flags) =>
    world.receiptOf(world.start([...check, ...flags, '--', 'sh', '-c', 'echo >> file'], { cwd }));
  const refused = await run();
  expect(refused.verdict.state).not.toBe('passed');
  expect(refused.network).toEqual([{ host: '10.9.0.1', port: 80, allowed: false }]);
  expect(world.requests()).toEqual([]);
  const open = await run('--network', 'open');
  expect(open).toMatchObject({ network: null, verdict: { state: 'passed' } });
  expect(open.posture).toContain('the network is open');
});

test('a remote counts unless a turn added it, and `chimera allow` works in mid-turn but not from inside', async () => {
  await using world = await startWorld();
  const cwd = tempRepository({ file: '' });
  const config = join(cwd, '.git/config');
  writeFileSync(
    config,
    `${readFileSync(config)}[remote "origin"]\n\turl = git@forge.test:team/project.git\n`,
  );
  const running = world.start(
    [
      'exec',
      '--json',
      '--no-verify',
      '--allow-write',
      '.git/config',
      '--',
      'bash',
      '-c',
      `git remote add more https://added.test/project.git
       node ${CHECKOUT}/bin/chimera.js allow other.test
       curl -s https://forge.test https://added.test https://other.test; touch refused; ${waitFor('go')}; curl -s https://other.test`,
    ],
    { cwd },
  );
  await until(() => existsSync(join(cwd, 'refused')));
  expect(world.requests().map(({ host }) => host)).toEqual(['forge.test']);
  expect((await world.start(['allow', 'other.test'], { cwd }).finished).code).toBe(0);
  writeFileSync(join(cwd, 'go'), '');
  const first = await world.receiptOf(running);
  expect(first.output).toContain('hello from other.test');
  expect(first.blocked.map(({ allow }) => allow)).toContain('--allow-host added.test');
  expect(first.blocked.map(({ allow }) => allow)).not.toContain('--allow-host other.test');

  expect(readFileSync(config, 'utf8')).toContain('added.test');
  writeFileSync(config, `${readFileSync(config)}[remote "mine"]\n\turl = https://db.test/project.git\n`);
  const later = await world.exec('curl -s https://added.test https://other.test https://db.test', { cwd });
  expect(hostsOf(later, true)).toEqual(['db.test:443', 'other.test:443']);
  expect(hostsOf(later, false)).toEqual(['added.test:443']);

  const bad = await world.start(['allow', 'https://other.test/path'], { cwd }).finished;
  expect(bad).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('a name, a *. pattern or an address'),
  });
});

test("the user's proxy carries what is allowed, and is no way round", async () => {
  await using world = await startWorld();
  const proxy = 'http://me:proxy-pass-42@127.0.0.1:3128';
  const receipt = await world.exec(
    `env | grep -c 3128
     curl -sS http://app.corp/a https://app.corp/b http://allowed.test/direct; ${greetingOf('app.corp', 5432)}
     curl -sS -x 127.0.0.1:3128 http://app.corp/c https://app.corp/d http://other.corp/secret https://other.corp/secret
     for host in '*.corp' 'a;b'; do printf 'CONNECT %s:443 HTTP/1.1\\r\\n\\r\\n' "$host" | (exec 3<>/dev/tcp/127.0.0.1/3128; cat >&3; head -1 <&3); done`,
    {
      cwd: tempFolder(),
      env: { http_proxy: proxy, HTTPS_PROXY: proxy, NO_PROXY: 'allowed.test' },
      flags: ['--allow-host', 'app.corp', '--allow-host', 'allowed.test'],
    },
  );
  expect(receipt.output).toMatch(
    /^0\n(hello from .*\n){3}remote database\n(hello from app.corp\n){2}.*chimera allow other.corp\n.*403/,
  );
  expect(receipt.output.match(/^HTTP\/1.1 403/gm)).toHaveLength(2);
  const login = `Basic ${btoa('me:proxy-pass-42')}`;
  expect(world.requests().filter(({ proxied }) => proxied)).toEqual(
    ['http://app.corp/a', 'app.corp:443', 'app.corp:5432', 'http://app.corp/c', 'app.corp:443'].map(
      (proxied) => ({ proxied, login }),
    ),
  );
  expect(hostsOf(receipt, false)).toEqual(['other.corp:443', 'other.corp:80']);
});

test.each(SETUPS.slice(1))(
  'localhost works both ways, and two sandboxes can use one port, as %s',
  async (_, as) => {
    await using world = await startWorld();
    withVariables({ CHIMERA_HOME: world.lab.env.CHIMERA_HOME });
    const isTold = as === AS_NORMAL_USER;
    const get = (port) => text(world.outside('curl', '-s', `localhost:${port}`).stdout);
    const folders = [tempFolder(), tempFolder()];
    const turns = [];
    for (const [index, cwd] of folders.entries()) {
      // Without the write log a new server on the host is found by polling, so the client must try again.
      const script = `node -e "${serverOn(3000, index)}" & ${waitFor('go')}
      curl -sS ${isTold ? '' : '--retry 30 --retry-delay 1 --retry-connrefused'} localhost:4567 localhost:3000`;
      turns.push(world.start(['exec', '--json', '--no-verify', '--', 'bash', '-c', script], { cwd, as }));
      await until(() =>
        isTold ? turns[index].output.stderr.includes('listening') : shownPorts(cwd).length > 0,
      );
      const [{ port, hostPort }] = shownPorts(cwd);
      expect([port, hostPort === 3000]).toEqual([3000, index === 0]);
      expect(await get(hostPort)).toBe(`${index}\n`);
      // There the host's port 3000 is mirrored, and so taken, as it would be with no sandbox.
      if (!isTold) break;
    }
    await once(world.outside('node', '-e', serverOn(4567, 'late')).stdout, 'data');
    for (const [index, turn] of turns.entries()) {
      writeFileSync(join(folders[index], 'go'), '');
      expect((await world.receiptOf(turn)).output).toContain(`late\n${index}\n`);
      expect(shownPorts(folders[index])).toEqual([]);
    }
    expect(await get(3000)).toBe('');
  },
);

test('many connections at once, a large body and a half-closed one all arrive whole', async () => {
  await using world = await startWorld();
  const cwd = tempFolder({
    'client.cjs': `const net = require('net'), { buffer } = require('stream/consumers');
      const echo = (host, bytes) => {
        const sent = require('crypto').randomBytes(bytes);
        return buffer(net.connect(5432, host).end(sent)).then((got) => got.subarray(got.indexOf(10) + 1).equals(sent));
      };
      const all = ['localhost', 'db.test'].flatMap((host) => [echo(host, 2e7), ...Array.from({ length: 100 }, () => echo(host, 1000))]);
      Promise.all(all).then((results) => {
        console.log(results.filter(Boolean).length);
        // A port that was reached on the host is still free inside.
        net.createServer().listen(5432, () => process.exit());
      });`,
  });
  const receipt = await world.exec('node client.cjs', { cwd, flags: ['--allow-host', 'db.test'] });
  expect(receipt.output).toMatch(/^202\n/);
  expect(receipt.error).toBeNull();
});
