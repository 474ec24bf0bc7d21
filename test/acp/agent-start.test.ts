import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { readText, tempFolder } from '../support/tree.ts';

test('OpenCode agents start one after the other, also after one that failed, and then work at once', async () => {
  const notes = tempFolder();
  // The real one fails only now and then, when two set up its database at once.
  const start = `cd ${notes}; mkdir starting || exit 1; sleep 1; rmdir starting; mkdir failed && exit 1`;
  const meet = `echo here >> ${notes}/met; until [ $(wc -l < ${notes}/met) = 2 ]; do sleep 0.05; done`;
  const agent = scriptedAgent({ script: [{ shell: meet }] });
  const bin = tempFolder({ opencode: `#!/bin/sh\n${start}\nexec ${agent}\n` });
  chmodSync(join(bin, 'opencode'), 0o755);
  const run = () =>
    chimeraJson(['run', '--agent', 'opencode', '--allow-write', notes, '--timeout', '40', 'hello'], {
      cwd: tempFolder(),
      env: { PATH: `${bin}:${process.env.PATH}` },
    });
  const turns = await Promise.all([run(), run(), run()]);
  expect(turns.map(({ json }) => json.stopped_reason).sort()).toEqual(['end_turn', 'end_turn', 'error']);
  expect(readText(notes, 'met')).toBe('here\nhere\n');
});
