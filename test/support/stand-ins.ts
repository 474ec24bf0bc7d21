// A package registry for each ecosystem, a git host and a database, on the loopback of a private network.
import { execFileSync, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, globSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { AS_NORMAL_USER, CHECKOUT } from './cli.ts';
import { writeFiles } from './tree.ts';

export const REGISTRY = 'http://packages.test:4873';
export const GIT_HOST = 'code.test';
export const POSTGRES = globSync('/usr/lib/postgresql/*/bin').at(-1);

export const pom = (body) =>
  `<project><modelVersion>4.0.0</modelVersion>${body}<packaging>pom</packaging></project>`;
export const MAVEN_PARENT = '<groupId>sample</groupId><artifactId>parent</artifactId><version>1</version>';

function publish(folder) {
  const manifest = '[package]\nname = "sample"\nversion = "1.0.0"\n';
  writeFiles(folder, {
    'package/package.json': '{"name": "sample", "version": "1.0.0"}',
    'package/index.js': '',
    'sample.py': 'def main():\n    print("ran")\n',
    'sample-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n',
    'sample-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'sample-1.0.dist-info/entry_points.txt': '[console_scripts]\nsample = sample:main\n',
    'sample-1.0.dist-info/RECORD': '',
    'simple/sample/index.html': '<a href="/sample-1.0-py3-none-any.whl">sample-1.0-py3-none-any.whl</a>',
    'sample-1.0.0/Cargo.toml': manifest,
    'sample-1.0.0/src/lib.rs': '',
    'sample.test/lib@v1.0.0/go.mod': 'module sample.test/lib\n',
    'sample.test/lib@v1.0.0/lib.go': 'package lib\n',
    'sample.test/lib/@v/list': 'v1.0.0\n',
    'sample.test/lib/@v/v1.0.0.info': '{"Version": "v1.0.0"}',
    'sample.test/lib/@v/v1.0.0.mod': 'module sample.test/lib\n',
    'maven/sample/parent/1/parent-1.pom': pom(MAVEN_PARENT),
    'zip.py':
      'import sys, zipfile\nwith zipfile.ZipFile(sys.argv[1], "w") as z: [z.write(n) for n in sys.argv[2:]]\n',
  });
  execFileSync(
    'sh',
    [
      '-ec',
      `tar czf sample.tgz package; tar czf sample.crate sample-1.0.0
       tar czhf husky.tgz -C "$0/node_modules" --transform s/^husky/package/ husky
       /usr/bin/python3 zip.py sample-1.0-py3-none-any.whl sample.py sample-1.0.dist-info/*
       /usr/bin/python3 zip.py sample.test/lib/@v/v1.0.0.zip sample.test/lib@v1.0.0/*
       ssh-keygen -qt ed25519 -N '' -f host-key; ssh-keygen -qt ed25519 -N '' -f user-key
       /usr/bin/openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt \
         -subj /CN=${GIT_HOST} -addext subjectAltName=DNS:${GIT_HOST}`,
      CHECKOUT,
    ],
    { cwd: folder, stdio: 'pipe' },
  );
  const digest = (name, ...how) => hash(how[0], readFileSync(join(folder, name)), how[1]);
  const packument = (name, more) => {
    const dist = {
      tarball: `${REGISTRY}/${name}.tgz`,
      integrity: `sha512-${digest(`${name}.tgz`, 'sha512', 'base64')}`,
    };
    const versions = { '1.0.0': { name, version: '1.0.0', dist, ...more } };
    return JSON.stringify({
      name,
      'dist-tags': { latest: '1.0.0' },
      versions,
      time: { '1.0.0': '2020-01-01T00:00:00Z' },
    });
  };
  const crate = {
    name: 'sample',
    vers: '1.0.0',
    deps: [],
    features: {},
    cksum: digest('sample.crate', 'sha256', 'hex'),
  };
  writeFiles(folder, {
    'npm/sample': packument('sample'),
    'npm/sample.tgz': readFileSync(join(folder, 'sample.tgz')),
    'npm/husky': packument('husky', { bin: { husky: 'bin.js' } }),
    'cargo/config.json': JSON.stringify({ dl: `${REGISTRY}/{crate}.crate` }),
    'cargo/sa/mp/sample': JSON.stringify(crate),
  });
}

/** Git's own CGI program. */
async function serveGit(root, request, response) {
  const { pathname, search } = new URL(request.url, 'https://host');
  const output = execFileSync('git', ['http-backend'], {
    input: await buffer(request),
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'someone',
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers['content-type'] ?? '',
    },
  });
  const end = output.indexOf('\r\n\r\n');
  response.setHeader('content-type', /Content-Type: (.*)/.exec(output.subarray(0, end))[1]);
  response.end(output.subarray(end + 4));
}

/** They end with the process namespace that they are started in. */
export async function startStandIns(folder) {
  mkdirSync(folder);
  publish(folder);
  const read = (name) => readFileSync(join(folder, name));
  const asUser = ([program, ...args], options) =>
    spawn(AS_NORMAL_USER[0], [...AS_NORMAL_USER.slice(1), program, ...args], { cwd: folder, ...options });

  const registry = createServer((request, response) => {
    const path = join(folder, new URL(request.url, REGISTRY).pathname.replace(/\/$/, '/index.html'));
    if (!existsSync(path) || !statSync(path).isFile()) return void response.writeHead(404).end();
    response.setHeader('content-type', path.endsWith('.html') ? 'text/html' : 'application/json');
    response.end(readFileSync(path));
  }).listen(4873, '127.0.0.1');
  const https = createTlsServer({ key: read('tls.key'), cert: read('tls.crt') }, (request, response) =>
    serveGit(folder, request, response),
  ).listen(443, '127.0.0.1');
  const options = [`AuthorizedKeysFile=${folder}/user-key.pub`, 'StrictModes=no'].flatMap((option) => [
    '-o',
    option,
  ]);
  const ssh = createTcpServer({ pauseOnConnect: true }, (socket) => {
    asUser(['/usr/sbin/sshd', '-i', '-f', '/dev/null', '-h', join(folder, 'host-key'), ...options], {
      stdio: [socket, socket, 'ignore'],
    }).on('exit', () => socket.destroy());
  }).listen(22, '127.0.0.1');
  await Promise.all([registry, https, ssh].map((server) => once(server, 'listening')));

  const start = `${POSTGRES}/initdb -N -A trust -U app --no-locale data && exec ${POSTGRES}/postgres -D data -k '' -h 127.0.0.1 -c dynamic_shared_memory_type=mmap`;
  const { stderr } = asUser(['sh', '-c', start], { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  for await (const chunk of stderr.iterator({ destroyOnReturn: false }))
    if ((log += chunk).includes('ready to accept')) return void stderr.resume();
  throw new Error(`PostgreSQL did not start:\n${log}`);
}
