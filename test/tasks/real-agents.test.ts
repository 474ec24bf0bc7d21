import { execFileSync } from 'node:child_process';
import { existsSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { git, readText, tempRepository, writeFiles } from '../support/tree.ts';
import { NPM_RUNNERS } from '../verifier/turn.ts';
import { stateOf } from './support.ts';

const exporting = (name, value) => `export const ${name} = '${value}';`;
const manifest = (fields) => JSON.stringify({ type: 'module', version: '1.0.0', ...fields });

test('Claude Code, Codex and Gemini CLI work at once in three tasks of a dirty pnpm monorepo; all are applied, one through a conflict, and undone', async () => {
  await using lab = await startAgentLab();
  const cwd = tempRepository({
    '.gitignore': 'node_modules\n.env\n',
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
  const report = (agent) => ({ shell: `(pwd; node packages/app/main.js; cat notes.md) > ${agent}.txt` });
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
  const receipts = await Promise.all(
    agents.map((agent) => ok('run', '--task', agent, '--agent', agent, ...check, 'go')),
  );
  expect(receipts.map(({ verdict, changes }) => [verdict.state, ...changes.map(({ path }) => path)])).toEqual(
    [
      ['passed', 'claude.txt', 'packages/lib/index.js'],
      ['passed', 'codex.txt'],
      ['passed', 'gemini.txt', 'packages/app/title.js'],
    ],
  );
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
