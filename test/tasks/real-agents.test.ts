import { execFileSync } from 'node:child_process';
import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { DEV_SERVER } from '../support/dev-server.ts';
import { git, readText, tempRepository, writeFiles } from '../support/tree.ts';
import { NPM_RUNNERS } from '../verifier/turn.ts';
import { stateOf } from './support.ts';

const exporting = (name, value) => `export const ${name} = '${value}';`;
// Codex runs a login shell, whose PATH may have another Node.
const NODE = process.execPath;
const SERVE = `setsid ${NODE} serve.cjs 3000 >/dev/null 2>&1 & until [ -e 3000.listens ]; do sleep 0.05; done`;
const manifest = (fields) => JSON.stringify({ type: 'module', version: '1.0.0', ...fields });

test('Claude Code, Codex and Gemini CLI work at once in three tasks of a dirty pnpm monorepo, each with a server on port 3000; all are applied, one through a conflict, and undone', async () => {
  await using lab = await startAgentLab();
  const cwd = tempRepository({
    'serve.cjs': DEV_SERVER['serve.js'],
    '.gitignore': 'node_modules\n.env\npage.txt\n*.listens\n',
    'package.json': manifest({ private: true }),
    'pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
    'packages/lib/package.json': manifest({ name: 'lib', main: 'index.js' }),
    'packages/lib/index.js': `${exporting('greeting', 'hello')}\n`,
    'packages/app/package.json': manifest({ name: 'app', dependencies: { lib: 'workspace:*' } }),
    'packages/app/main.js': "import { greeting } from 'lib';\nconsole.log(greeting);\n",
    'packages/app/title.js': `${exporting('title', 'old')}\n`,
  });
  const env = { PATH: `${lab.env.PATH}:${NPM_RUNNERS}/.bin` };
  const [program, ...args] = [...lab.prefix(env), 'pnpm', 'install', '--offline'];
  execFileSync(program, args, { cwd, stdio: 'pipe' });
  writeFiles(cwd, { '.env': 'MODE=dev\n', 'notes.md': 'uncommitted\n' });
  async function ok(...words) {
    const { code, json } = await lab.chimeraJson(words, { cwd, env });
    expect({ code, error: json.error ?? null }).toEqual({ code: 0, error: null });
    return json;
  }

  // No agent goes on until all three are at work, and the user has edited the workspace.
  const arrived = [];
  const edited = Promise.withResolvers();
  const together = (step) => () => {
    if (arrived.push(step) === 3) {
      writeFiles(cwd, { 'packages/app/title.js': `${exporting('title', 'by the user')}\n` });
      edited.resolve();
    }
    return edited.promise.then(() => step);
  };
  const edit = (path, from, to) => [together({ read: join(cwd, path) }), { edit: join(cwd, path), from, to }];
  const report = (agent) => ({
    shell: `(pwd; ${NODE} packages/app/main.js; cat notes.md) > ${agent}.txt; printf ${agent} > page.txt; ${SERVE}`,
  });
  lab.script('claude', [
    ...edit('packages/lib/index.js', exporting('greeting', 'hello'), exporting('greeting', 'hi')),
    report('claude'),
    { shell: 'git commit -qm "From Claude" packages/lib/index.js' },
  ]);
  lab.script('codex', [together(report('codex'))]);
  lab.script('gemini', [
    ...edit('packages/app/title.js', exporting('title', 'old'), exporting('title', 'by Gemini')),
    report('gemini'),
  ]);
  writeFiles(lab.home, { '.gitconfig': '[user]\nname = A\nemail = a@example.com\n' });
  const agents = ['claude', 'codex', 'gemini'];
  const check = ['--verify', 'node packages/app/main.js'];
  const server = await lab.serve(cwd, { env });
  const ask = async (path, body) => (await server.api(`/api/code/${path}`, body)).json();
  // Codex's own sandbox lets nothing listen.
  const modes = { codex: 'agent-full-access' };
  const receipts = await Promise.all(
    agents.map((agent) =>
      ask('turn', {
        task: agent,
        provider: agent,
        mode: modes[agent],
        verify: check[1],
        message: 'go',
        stream: false,
      }),
    ),
  );
  const sources = (changes) => changes.flatMap(({ path, ignored }) => (ignored ? [] : path));
  expect(receipts.map(({ verdict, changes }) => [verdict.state, ...sources(changes)])).toEqual([
    ['passed', 'claude.txt', 'packages/lib/index.js'],
    ['passed', 'codex.txt'],
    ['passed', 'gemini.txt', 'packages/app/title.js'],
  ]);
  for (const { name, servers } of await ask('tasks')) {
    const [curl, ...words] = [...lab.prefix(), 'curl', '-s', servers[0].url];
    expect([servers[0].port, execFileSync(curl, words, { encoding: 'utf8' })]).toEqual([3000, name]);
  }
  server.child.kill();
  await server.finished;
  const users = stateOf(cwd);
  expect(existsSync(join(cwd, 'claude.txt'))).toBe(false);
  const sessions = (folder) => globSync('**/*.jsonl', { cwd: folder }).length;
  const shared = ['.claude/projects', '.codex/sessions', '.gemini/tmp'].map((path) => join(lab.home, path));
  const apart = globSync(join(lab.env.CHIMERA_HOME, 'task-agents/*'));
  expect([shared.map(sessions), apart.map((folder) => sessions(folder) > 0)]).toEqual([
    [0, 0, 0],
    [true, true, true],
  ]);

  const first = await ok('task', 'apply', 'claude', ...check);
  await ok('task', 'apply', 'codex', ...check);
  expect((await lab.chimera(['task', 'apply', 'gemini'], { cwd })).code).toBe(4);
  lab.script('gemini', [{ shell: `echo "${exporting('title', 'by both')}" > packages/app/title.js` }]);
  await ok('task', 'resolve', 'gemini', ...check);
  expect(JSON.stringify(lab.requests('gemini').at(-1))).toMatch(/by Gemini.*collide with yours/s);
  expect((await ok('task', 'apply', 'gemini', ...check)).verdict.state).toBe('passed');
  expect(agents.map((agent) => readText(cwd, `${agent}.txt`))).toEqual(
    ['hi', 'hello', 'hello'].map((word) => `${cwd}\n${word}\nuncommitted\n`),
  );
  expect([readText(cwd, 'packages/app/title.js'), git(cwd, 'log', '-1', '--format=%s')]).toEqual([
    `${exporting('title', 'by both')}\n`,
    'From Claude',
  ]);

  await ok('undo', first.turn_id, '--and-later');
  expect(stateOf(cwd)).toEqual(users);
});
