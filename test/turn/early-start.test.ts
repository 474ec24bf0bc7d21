import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lockStore } from '../../src/snapshots/store-lock.ts';
import { storeFolder } from '../../src/snapshots/store.ts';
import { chimeraJson } from '../support/cli.ts';
import { processesIn } from '../support/processes-in.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { describeTree, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { authors, cues, stage } from './stage.ts';

/** No snapshot of the folder can be taken until the result is disposed of. */
const stallSnapshots = (folder) => lockStore(storeFolder(folder), 'exclusive', Infinity);

const executors = {
  program: (cue) => [
    'exec',
    '--allow-write',
    cue.folder,
    '--',
    'sh',
    '-c',
    `mkdir -p sub; cat sub/a > ${cue.path('read')}; echo new > sub/a`,
  ],
  agent: (cue) =>
    scriptedRun(
      [{ say: 'Starting.' }, { write: cue.path('read') }, { fsWrite: 'sub/a', content: 'new\n' }],
      '--allow-write',
      cue.folder,
    ),
};

test.each(Object.keys(executors))(
  'P13: the %s runs before the snapshot has ended, and its write waits for it',
  async (name) => {
    const [cwd, cue] = [tempRepository({ 'sub/a': 'old\n' }), cues()];
    const stalled = await stallSnapshots(cwd);
    const turn = chimeraJson(executors[name](cue), { cwd });
    await cue.reached('read');
    expect(readText(cwd, 'sub/a')).toBe('old\n');
    stalled[Symbol.dispose]();
    const { json } = await turn;
    expect([authors(json), json.answer, json.sandbox.active]).toEqual([
      { 'sub/a': 'executor' },
      name === 'agent' ? 'Starting.' : '',
      true,
    ]);
    expect((await chimeraJson(['undo'], { cwd })).json.restored).toEqual(['sub/a']);
    expect(readText(cwd, 'sub/a')).toBe('old\n');
  },
);

test.each(Object.keys(executors))(
  'a refused snapshot ends the %s, with no turn and the workspace untouched',
  async (name) => {
    const [cwd, cue] = [tempRepository({ 'sub/a': 'old\n' }), cues()];
    const home = tempFolder({ 'config.jsonc': '{"snapshot": {"max_files": 1}}' });
    const [before, env] = [describeTree(cwd), { CHIMERA_HOME: home }];
    const { code, json } = await chimeraJson(executors[name](cue), { cwd, env });
    const snapshotFirst = await chimeraJson(['exec', '--sandbox', 'off', '--', 'true'], { cwd, env });
    expect([code, json.error]).toEqual([2, snapshotFirst.json.error]);
    expect([describeTree(cwd), processesIn(cwd), readdirSync(join(home, 'writes'))]).toEqual([
      before,
      [],
      [],
    ]);
    expect((await chimeraJson(['log'], { cwd, env })).json).toEqual([]);
  },
);

test("the snapshot comes first where the conversation's agent has a file open, so its write is the new turn's", async () => {
  const { workspace, cue, client, run } = await stage({ log: '' });
  const first = await run([
    { spawn: `exec 3>> log; ${cue.pause('open')}; echo second >&3; ${cue.pause('written')}` },
    { waitFor: cue.path('open') },
  ]);
  const stalled = await stallSnapshots(workspace);
  const second = run([{ write: cue.path('open-go') }, { waitFor: cue.path('written') }], {
    session_id: first.session_id,
  });
  // A turn elsewhere takes longer than the agent would need to hear its message.
  await chimeraJson(['exec', '--', 'true'], { cwd: tempFolder() });
  expect(existsSync(cue.path('open-go'))).toBe(false);
  stalled[Symbol.dispose]();
  expect([authors(await second), authors(await client.receipt(first.turn_id))]).toEqual([
    { log: 'executor' },
    {},
  ]);
});
