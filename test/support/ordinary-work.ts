// Ordinary work with real tools. `ordinary-work.entry.ts` runs each row in a new project and a new home folder.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LAUNCHER } from './cli.ts';
import { GIT_HOST, MAVEN_PARENT, pom, POSTGRES, REGISTRY } from './stand-ins.ts';
import { tempFolder } from './tree.ts';

const node = { 'package.json': '{"name": "app"}', '.gitignore': 'node_modules\n' };
const loads = `node -e 'require("sample")'`;
const pushes = 'git fetch -q; git switch -q colleague; git switch -qc mine; git push -qu origin mine';
const tracks = 'git rev-parse mine@{upstream} colleague@{upstream}';
const remote = (url) =>
  `git clone -q --bare . $HOSTED/$ROW.git; git -C $HOSTED/$ROW.git branch colleague; git remote add origin ${url}`;
const server = `http.createServer((_, r) => r.end("<p>served</p>")).listen(3000, "127.0.0.1"`;

/** Left to itself, it would also call its maker's hosts. */
const BROWSER = [
  '--headless',
  '--no-sandbox',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--dump-dom',
  'http://127.0.0.1:3000',
];

export const IN_CHIMERA = [process.execPath, LAUNCHER, 'exec', '--', 'sh', '-c'];

/** `before` and `after` run outside the sandbox, `work` inside, and `meanwhile` outside until it succeeds. */
export const ROWS = {
  npm: { files: node, work: `npm install sample; ${loads}` },
  pnpm: { files: node, work: `pnpm add sample; ${loads}`, after: 'pnpm add husky' },
  'pnpm, installed outside first': {
    files: node,
    before: 'pnpm add husky',
    work: `pnpm add sample; ${loads}`,
    after: 'pnpm remove husky',
  },
  Yarn: { files: node, work: `yarn add sample; yarn ${loads}`, after: `yarn ${loads}` },
  Bun: { files: node, work: `bun add sample; ${loads}` },
  pip: { work: 'python3 -m pip install -q --target lib sample; test -e lib/sample.py' },
  uv: {
    files: { 'pyproject.toml': '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\n' },
    // An agent gives an MCP server only a few variables.
    work: 'env -i HOME=$HOME PATH=$PATH uvx sample; uv add sample; uv run sample; uvx sample',
  },
  Cargo: {
    files: {
      'Cargo.toml': '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\nsample = "1"\n',
      'src/lib.rs': '',
    },
    work: 'RUSTC_BOOTSTRAP=1 cargo -Z sparse-registry check',
  },
  Go: {
    files: { 'go.mod': 'module app\ngo 1.21\n', 'app.go': 'package app\nimport _ "sample.test/lib"\n' },
    work: 'go get sample.test/lib@v1.0.0; go build',
  },
  Maven: {
    files: { 'pom.xml': pom(`<parent>${MAVEN_PARENT}</parent><artifactId>app</artifactId>`) },
    work: 'mvn -q -B validate',
  },
  'git over https': { before: remote(`https://${GIT_HOST}/$ROW.git`), work: pushes, after: tracks },
  'git over ssh': {
    before: `${remote(`user@${GIT_HOST}:$HOSTED/$ROW.git`)}
      git config core.sshCommand "ssh -i $HOSTED/user-key -o UserKnownHostsFile=$HOME/known_hosts"`,
    work: pushes,
    after: tracks,
  },
  husky: {
    files: {
      ...node,
      'package.json': '{"scripts": {"prepare": "husky"}}',
      '.husky/pre-commit': 'touch hook-ran; exit 1\n',
    },
    work: 'npm install -D husky; npm install; if git commit -qam Install; then exit 1; fi; test -e hook-ran',
  },
  'pre-commit': {
    files: {
      '.pre-commit-config.yaml':
        'repos: [{repo: local, hooks: [{id: a, name: a, entry: touch hook-ran, language: system}]}]\n',
      unstaged: '',
    },
    before: 'pre-commit install',
    work: 'echo edit > unstaged; touch new; git add new; git commit -qm New; test -e hook-ran; grep -q edit unstaged',
  },
  'a dev server': {
    work: `node -e '${server}).on("request", () => setImmediate(process.exit))'`,
    meanwhile: 'curl -sf http://127.0.0.1:3000 | grep -q served',
  },
  PostgreSQL: { work: `${POSTGRES}/psql -h 127.0.0.1 -U app postgres -c 'select 1'` },
  'a headless browser': {
    work: `node -e '${server}, () => child_process.execFile("chromium", ${JSON.stringify(BROWSER)},
      (_, page, errors) => (console.error(errors), process.exit(page.includes("served") ? 0 : 1))))'`,
  },
};

/** The user's own set-up, which names the stand-ins. */
export const homeFiles = (hosted) => ({
  '.npmrc': `registry=${REGISTRY}/npm/\naudit=false\nfund=false\nupdate-notifier=false\n`,
  '.yarnrc.yml': `npmRegistryServer: ${REGISTRY}/npm\nunsafeHttpWhitelist: [packages.test]\nenableTelemetry: false\n`,
  '.config/pip/pip.conf': `[global]\nindex-url = ${REGISTRY}/simple\ntrusted-host = packages.test\ndisable-pip-version-check = true\n`,
  '.config/uv/uv.toml': `index-url = "${REGISTRY}/simple"\n`,
  '.config/go/env': `GOPROXY=${REGISTRY}\nGOSUMDB=off\nGOFLAGS=-modcacherw\n`,
  '.cargo/config.toml': `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${REGISTRY}/cargo/"\n`,
  '.m2/settings.xml': `<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${REGISTRY}/maven</url></mirror></mirrors></settings>`,
  // The rows are about the work, and running each project's tests afterwards would double their time.
  '.config/chimera/config.jsonc': '{"verify": false}',
  '.gitconfig': `[user]\nname = Test\nemail = test@example.com\n[http]\nsslCAInfo = ${hosted}/tls.crt\n`,
});

/**
 * Runs rows in a network of their own, each under `wrapper`, which takes a shell script as its last argument.
 * Gives, for each, whether it works and what it printed.
 */
export async function runOrdinaryWork(runs, folder = tempFolder()) {
  const isolate = ['unshare', process.getuid() === 0 ? '-inmpf' : '-rinmpf', '--mount-proc', '--kill-child'];
  const entry = [process.execPath, join(import.meta.dirname, 'ordinary-work.entry.ts')];
  const { stdout } = await promisify(execFile)(isolate[0], [
    ...isolate.slice(1),
    ...entry,
    folder,
    JSON.stringify(runs),
  ]);
  return JSON.parse(stdout);
}
