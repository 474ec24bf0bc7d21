import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Posture } from '../../src/contract/sandbox.ts';
import { describePosture } from '../../src/sandbox/posture.ts';
import { sandboxStatus } from '../../src/sandbox/confinement/backends/probe.ts';
import { defaultSettings } from '../../src/platform/settings.ts';
import { chimera } from '../support/cli.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';
import { policyFor, shell, withVariables } from './setting.ts';

const posture = (kind, settings = {}, interactive = false) =>
  describePosture(
    { kind, mediatesEverything: kind === 'native', reportsToolCalls: kind !== 'command', agent: null },
    { ...defaultSettings(), ...settings },
    '/project',
    { interactive },
  );

test('the line names a git folder that is writable outside the workspace', async () => {
  const root = tempRepository({ 'app/a': '' });
  const guarantees = { kind: 'command', mediatesEverything: false, agent: 'claude' };
  const lineFor = async (workspace) =>
    (await describePosture(guarantees, defaultSettings(), workspace, { interactive: false })).line;
  expect(await lineFor(`${root}/app`)).toContain(`inside ${root}/app and ${root}/.git (`);
  expect(await lineFor(root)).toContain(`inside ${root} (and caches and agent state)`);
});

test('exec says its posture before the program starts', async () => {
  const program = ['sh', '-c', 'echo started >&2'];
  const { stderr } = await chimera(['exec', '--sandbox', 'off', '--', ...program], { cwd: tempFolder() });
  expect(stderr).toMatch(/^The sandbox is off\. A snapshot is taken[^]*\nstarted\n/);
});

// As on a kernel without it. landlock.test.ts has the other case.
vi.mock('../../src/sandbox/confinement/backends/landlock.ts', () => ({
  landlock: () => ({
    name: 'landlock',
    program: '/bin/false',
    wrap: () => ({ argv: ['/bin/false'], cwd: '/' }),
  }),
}));

function fakeBubblewrap(script) {
  const folder = tempFolder({ bwrap: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, 'bwrap'), 0o755);
  withVariables({ PATH: `${folder}:${process.env.PATH}` });
  return folder;
}

const off = { sandbox: 'off' };
const region = { write_region: ['src/**'] };

test.each([
  [
    'native',
    {},
    false,
    'Edits inside /project, runs commands in the sandbox (bubblewrap) with the network closed.',
  ],
  ['native', { allow_network: true }, false, 'with the network limited to listed hosts'],
  ['native', { allow_network: true, network: 'open' }, false, 'with the network open'],
  ['native', { posture: { reach: 'workspace' } }, false, 'Edits inside /project, runs no commands.'],
  ['native', { deny_tools: ['run_*'] }, false, 'runs no commands'],
  ['native', { posture: { reach: 'read_only' } }, false, 'Reads /project, edits nothing, runs no commands.'],
  ['native', off, true, 'runs a command only if you approve it'],
  ['native', off, false, 'runs no commands'],
  ['native', region, false, 'Edits src/** inside /project'],
  ['native', {}, false, 'approved automatically until untrusted content is read'],
  ['native', { approval: 'never' }, false, 'Requests are approved automatically. '],
  ['native', { approval: 'always' }, true, 'Requests wait for your approval.'],
  [
    'acp',
    {},
    false,
    'writes stay inside /project (and caches and agent state); the network is limited to listed hosts.',
  ],
  ['acp', { allow_write: ['/data'] }, false, 'inside /project and /data'],
  ['acp', region, false, 'Writes outside src/** are refused if they pass through Chimera, else flagged.'],
  ['acp', {}, false, 'Requests are approved automatically. '],
  ['acp', { permissions: 'ask' }, true, 'Requests wait for your approval.'],
  ['acp', { permissions: 'ask' }, false, 'Requests are denied.'],
  ['acp', { permissions: 'deny' }, true, 'Requests are denied.'],
  ['command', { network: 'open' }, false, 'the network is open. A snapshot'],
  ['command', region, false, 'Writes outside src/** are flagged.'],
])('%s with %j, interactive %s: %s', async (kind, settings, interactive, words) => {
  const { line } = Posture.parse(await posture(kind, settings, interactive));
  expect(line).toContain(words);
  expect(line).toMatch(/A snapshot is taken and the turn can be undone; undo does not reach a push/);
});

test.each([
  ['native', 'workspace', 'none', 'everything'],
  ['acp', 'anywhere', 'unconfined', 'through_chimera'],
  ['command', 'anywhere', 'unconfined', 'none'],
])('with no sandbox, %s claims no more than it keeps', async (kind, writes, commands, taint_gate) => {
  withVariables({ PATH: tempFolder() });
  const facts = await posture(kind);
  expect(facts).toMatchObject({ sandbox: { active: false, backend: null }, writes, commands, taint_gate });
  expect(facts.line.includes('inside')).toBe(kind === 'native');
  await expect(posture(kind, { sandbox: 'require' })).rejects.toMatchObject({
    kind: 'usage',
    fix: expect.stringContaining('install -y bubblewrap'),
  });
});

test.each([
  [
    'confines nothing',
    'until [ "$1" = --chdir ]; do shift; done; cd "$2"; shift 5; exec "$@"',
    'a write outside went through',
  ],
  ['cannot start', 'echo "bwrap: No permissions to create new namespace" >&2; exit 1', 'No permissions'],
  ['runs nothing', 'exit 0', 'it ran nothing'],
])('a sandbox that %s does not count', async (_, script, problem) => {
  fakeBubblewrap(script);
  expect(await sandboxStatus()).toEqual({
    available: false,
    backend: null,
    fix: expect.stringContaining(problem),
  });
  const workspace = tempFolder();
  const { stdout, facts } = await shell('echo ran', policyFor(workspace, { sandbox: 'auto' }));
  expect([stdout, facts.sandbox.active]).toEqual(['ran\n', false]);
  await expect(shell('true', policyFor(workspace))).rejects.toMatchObject({ code: 'sandbox_unavailable' });
});

test('a bwrap that a turn could have put on PATH is never run', async () => {
  const workspace = fakeBubblewrap('echo > "$0.ran"');
  expect((await shell('true', policyFor(workspace))).facts.sandbox.active).toBe(true);
  expect(existsSync(join(workspace, 'bwrap.ran'))).toBe(false);
});
