// The trace's folder has a known name in the shared temp folder, so another user can have made it first.
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { AS_NORMAL_USER, chimeraJson, WITHOUT_WRITE_LOG } from '../support/cli.ts';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { newHome, policyFor, succeeding } from './setting.ts';

test('a turn runs and commits without the trace, if its folder cannot be entered', async () => {
  const TMPDIR = tempFolder();
  mkdirSync(join(TMPDIR, 'chimera-git-1000'), { mode: 0 });
  const cwd = tempRepository({ a: '' });
  const { json } = await chimeraJson(['exec', '--', 'sh', '-c', 'echo x > a; git commit -qam Work'], {
    cwd,
    env: { TMPDIR },
    prefix: [...AS_NORMAL_USER, ...WITHOUT_WRITE_LOG],
  });
  expect(json).toMatchObject({ error: null, sandbox: { active: true }, changes: [{ path: 'a' }] });
  expect(git(cwd, 'log', '-1', '--format=%s')).toBe('Work');
});

test('a link in a trace folder that is not private stops no child, and opens nothing', async () => {
  const home = newHome({ notes: 'mine' });
  const folder = tempFolder();
  chmodSync(folder, 0o777);
  const gitTrace = join(folder, 'trace');
  symlinkSync(join(home, 'notes'), gitTrace);
  const commands = { starts: 'true', trace: 'test "$GIT_TRACE_REFS"', write: `echo x > ${gitTrace}` };
  expect(await succeeding(commands, policyFor(tempFolder(), { gitTrace }))).toEqual(['starts']);
  expect(readText(home, 'notes')).toBe('mine');
});
