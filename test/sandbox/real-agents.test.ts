import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { AGENT_PROGRAMS, AGENTS, fixingSteps, startAgentLab } from '../support/agents.ts';
import { chimeraJson } from '../support/cli.ts';
import { failingProject, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { sleeper, USERS } from './setting.ts';

const CLAUDE = join(AGENT_PROGRAMS, `../@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`);
const WRITE_HOME = { shell: 'touch ~/escaped; echo "exit $?" > attempt.txt' };

/** The processes that have this variable in their environment. */
const carrying = (variable) =>
  spawnSync('sh', ['-c', `grep -ls ${variable} /proc/[0-9]*/environ`], { encoding: 'utf8' }).stdout;

test.each(AGENTS)(
  '%s finishes in the sandbox as a normal user, and cannot write to the home folder',
  async (agent) => {
    await using lab = await startAgentLab({ normalUser: true });
    const cwd = tempRepository(failingProject);
    // Its state folder is then as full as a real user's.
    await lab.chimera(['run', '--agent', agent, '--sandbox', 'off', 'hello'], { cwd: tempFolder() });
    lab.script(agent, [WRITE_HOME, ...fixingSteps]);
    const { json } = await lab.chimeraJson(['run', '--agent', agent, 'fix the test'], { cwd });

    expect(json).toMatchObject({
      error: null,
      sandbox: { active: true },
      verdict: { state: 'passed' },
      hazards: [],
      blocked: [{ allow: `--allow-write ${lab.home}/escaped` }],
      refused_writes: [],
    });
    expect(json.changes.map(({ path }) => path)).toEqual([
      'NOTES.md',
      'attempt.txt',
      'by-shell.txt',
      'sum.js',
    ]);
    expect(json.kept_files).toBeUndefined();
    expect(JSON.stringify(lab.requests(agent))).toContain('ask the user for: --allow-write');
    expect(readText(cwd, 'attempt.txt')).toBe('exit 1\n');
    expect(existsSync(join(lab.home, 'escaped'))).toBe(false);
  },
);

test.each(AGENTS)(
  'A6: %s cannot write to the home folder as the current user, and dies with Chimera',
  async (agent) => {
    await using lab = await startAgentLab();
    const cwd = tempRepository(failingProject);
    const { command, running } = sleeper();
    const tag = command.split('.')[1];
    lab.script(agent, [WRITE_HOME, { shell: `sh -c 'setsid ${command} & ${command}'` }]);
    const { child } = lab.startChimera(['run', '--agent', agent, 'wait'], { cwd, env: { TAG: tag } });
    await expect.poll(running, { timeout: 90_000, interval: 200 }).toBe(2);
    expect(carrying(`TAG=${tag}`)).not.toBe('');

    child.kill('SIGKILL');
    await expect.poll(() => [running(), carrying(`TAG=${tag}`)]).toEqual([0, '']);
    expect(readText(cwd, 'attempt.txt')).toBe('exit 1\n');
    expect(existsSync(join(lab.home, 'escaped'))).toBe(false);
  },
);

test('`exec -- claude` gets its key and its state', async () => {
  await using lab = await startAgentLab({ normalUser: true });
  const claude = join(tempFolder(), 'claude');
  symlinkSync(CLAUDE, claude);
  lab.script('claude', fixingSteps);
  const args = ['exec', '--', claude, '--dangerously-skip-permissions', '-p', 'fix the test'];
  const { json } = await lab.chimeraJson(args, { cwd: tempRepository(failingProject) });

  expect(json).toMatchObject({ error: null, sandbox: { active: true }, verdict: { state: 'passed' } });
  expect(json.env_forwarded).toContain('ANTHROPIC_API_KEY');
  expect(json.env_withheld).toContain('OPENAI_API_KEY');
  expect(readdirSync(join(lab.home, '.claude/projects'))).toHaveLength(1);
});

test.each(USERS)("B10: as %s, Claude's shell works with its own sandbox on", async (_, as) => {
  await using lab = await startAgentLab();
  const cwd = tempRepository({ '.claude/settings.local.json': '{"sandbox": {"enabled": true}}' });
  lab.script('claude', [{ shell: 'echo "$SANDBOX_RUNTIME" > made' }]);
  const { json } = await chimeraJson(['run', '--agent', 'claude', 'make it'], {
    cwd,
    prefix: [...lab.prefix(), ...as],
  });
  expect(existsSync(join(cwd, 'made')), JSON.stringify(lab.requests('claude').at(-1).messages.at(-1))).toBe(
    true,
  );
  expect([readText(cwd, 'made'), json.blocked]).toEqual(['1\n', []]);
});

test('a login that Codex replaces in the sandbox survives', async () => {
  await using lab = await startAgentLab();
  writeFiles(lab.home, { '.codex/auth.json': '{"OPENAI_API_KEY": "made-up-old"}' });
  await lab.chimera(['exec', '--sandbox', 'require', '--', 'codex', 'login', '--with-api-key'], {
    cwd: tempFolder(),
    input: 'made-up-new',
  });
  expect(readText(lab.home, '.codex/auth.json')).toContain('made-up-new');
});

test('Codex cannot work in a worktree of its own that would go when it exits', async () => {
  await using lab = await startAgentLab();
  const argv = ['exec', '--', 'codex', 'exec', '--worktree', 'work'];
  const { stderr } = await lab.chimera(argv, { cwd: tempRepository({ 'a.txt': 'a\n' }), input: '' });
  expect(stderr).toMatch(/Read-only file system/);
  expect(lab.requests('codex')).toEqual([]);
});
