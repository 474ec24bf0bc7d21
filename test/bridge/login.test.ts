import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { chimera } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';
import { openEditor } from './editor.ts';

test('with no login, Claude Code gets -32000 and a terminal login, if the editor can show one', async () => {
  await using lab = await startAgentLab();
  const options = {
    agent: null,
    flags: ['--agent', 'claude'],
    prefix: lab.prefix({ ANTHROPIC_API_KEY: undefined }),
  };
  const editor = await openEditor({ ...options, capabilities: { auth: { terminal: true } } });
  expect(editor.initialized.authMethods).toEqual([
    { type: 'terminal', id: 'login', name: 'Log in to Claude Code', args: ['--login'] },
  ]);
  await expect(editor.newSession(tempFolder())).rejects.toMatchObject({ code: -32000 });
  expect((await openEditor(options)).initialized.authMethods).toEqual([]);
});

test("--login runs the agent's own login outside the project, and ends with its code", async () => {
  const bin = tempFolder();
  writeFileSync(join(bin, 'opencode'), '#!/bin/sh\necho "$@" in "$(pwd)"; exit 9\n', { mode: 0o755 });
  const place = { cwd: tempFolder(), env: { PATH: `${bin}:${process.env.PATH}` } };
  expect(await chimera(['acp', '--agent', 'opencode', '--login'], place)).toMatchObject({
    code: 9,
    stdout: `auth login in ${process.env.HOME}\n`,
  });
  expect((await chimera(['acp', '--agent-command', 'true', '--login'], place)).stderr).toContain(
    'knows no login',
  );
});
