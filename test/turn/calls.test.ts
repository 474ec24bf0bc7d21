import { chmodSync, cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { AGENT_PROGRAMS, AGENTS, fixingSteps, startAgentLab } from '../support/agents.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { describeTree, failingProject, git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { busyRepository, stateOf } from '../undo/git-repositories.ts';
import { numbered, redo, shell, undo } from '../undo/turns.ts';
import { stage } from './stage.ts';

const pathsByCall = ({ calls }) => calls.map(({ number, paths }) => [number, ...paths]);

test('each tool call is a checkpoint: the receipt lists what it changed, and undo goes back to any of them', async () => {
  const cwd = tempRepository({ 'a.txt': 'zero\n', '.gitignore': 'node_modules\n' });
  const before = describeTree(cwd);
  const steps = [
    { edit: 'a.txt', content: 'one\n' },
    { tool: 'Look', kind: 'read' },
    { edit: 'a.txt', content: 'three\n' },
    { shell: 'mkdir node_modules; touch node_modules/x node_modules/y; git commit -qam Four' },
    { tool: 'Write', kind: 'edit', steps: [{ fsWrite: 'new/b.txt', content: 'five\n' }] },
  ];
  const { stdout } = await chimera(scriptedRun(steps, '--verify-in-place', '--verify', 'touch report'), {
    cwd,
  });
  expect(stdout).toMatch(/Calls .*--from-call[^]*\n +5\. Write +new\/b\.txt\n/);
  const after = describeTree(cwd);
  const { json } = await chimeraJson(['show'], { cwd });
  expect(pathsByCall(json)).toEqual([
    [1, 'a.txt'],
    [2],
    [3, 'a.txt'],
    [4, 'node_modules/'],
    [5, 'new/b.txt'],
  ]);

  const undoWith = async (...flags) => (await chimeraJson(['undo', ...flags], { cwd })).json;
  expect(await undoWith('--from-call', '5')).toMatchObject({
    ok: true,
    removed: ['new/b.txt', 'report'],
    git: [],
  });
  expect((await chimeraJson(['show'], { cwd })).json).toMatchObject({ undone: false, partly_undone: true });
  expect(await undoWith('--from-call', '2')).toMatchObject({ ok: true, restored: ['a.txt'] });
  expect([
    readText(cwd, 'a.txt'),
    git(cwd, 'log', '--format=%s'),
    existsSync(join(cwd, 'node_modules')),
  ]).toEqual(['one\n', 'Start', false]);
  const { changes } = (await chimeraJson(['show'], { cwd })).json;
  expect(changes.filter(({ undone }) => undone !== 'all')).toMatchObject([{ path: 'a.txt', undone: 'some' }]);
  await chimera(['redo'], { cwd });
  expect([describeTree(cwd), git(cwd, 'log', '--format=%s')]).toEqual([after, 'Four\nStart']);
  await undoWith('--from-call', '3');
  await undoWith();
  expect([describeTree(cwd), (await chimeraJson(['show'], { cwd })).json.undone]).toEqual([before, true]);
});

test('a file with only its later call undone is not shown as undone, and one hunk does not take back more', async () => {
  const cwd = tempRepository({ 'a.txt': numbered(30) });
  const contents = [
    { 1: 'top', 15: 'middle' },
    { 1: 'top', 15: 'middle', 30: 'end' },
  ].map((lines) => numbered(30, lines));
  const { json } = await chimeraJson(scriptedRun(contents.map((content) => ({ edit: 'a.txt', content }))), {
    cwd,
  });
  await undo(cwd, ['--from-call', '2']);
  const { error } = await undo(cwd, ['--hunk', 'a.txt:1']);
  expect([readText(cwd, 'a.txt'), error?.code]).toEqual([contents[0], 'no_such_hunk']);
  const app = createApp({ workspace: cwd });
  onTestFinished(() => app.close());
  expect(await app.fileDiff(json.turn_id, 'a.txt')).toMatchObject({ undone: false, undone_hunks: [] });
  await undo(cwd, ['--path', 'a.txt']);
  expect(await app.fileDiff(json.turn_id, 'a.txt')).toMatchObject({ undone: true });
});

test('calls that are announced together get their own writes, and a hook goes with the call before it', async () => {
  const { client, run } = await stage({ 'a.txt': '' });
  const announce = (toolCallId, kind, path) => ({
    update: {
      sessionUpdate: 'tool_call',
      toolCallId,
      title: toolCallId,
      kind,
      status: 'pending',
      locations: path && [{ path }],
    },
  });
  const finish = (toolCallId) => ({
    update: { sessionUpdate: 'tool_call_update', toolCallId, status: 'completed' },
  });
  const write = (path) => ({ write: path, content: 'new\n' });
  const receipt = await run([
    write('before.txt'),
    announce('one', 'execute'),
    announce('two', 'edit', 'a.txt'),
    announce('three', 'execute'),
    // The end of the first is reported only after the second has written.
    write('one.txt'),
    write('a.txt'),
    finish('one'),
    finish('two'),
    write('three.txt'),
    finish('three'),
    write('hook.txt'),
  ]);
  expect(pathsByCall(receipt)).toEqual([
    [1, 'one.txt'],
    [2, 'a.txt'],
    [3, 'hook.txt', 'three.txt'],
  ]);
  expect(await client.undo(receipt.revert_token, { from_call: 1 })).toMatchObject({
    removed: ['hook.txt', 'one.txt', 'three.txt'],
    restored: ['a.txt'],
  });
});

test('a call that the turn lacks, or whose changes are not known, is refused', async () => {
  const { client, run } = await stage({ 'a.txt': '' });
  const refusal = (undoing) => undoing.catch(({ code }) => code);
  const { revert_token: token } = await run([{ edit: 'a.txt', content: 'one' }]);
  expect(await refusal(client.undo(token, { from_call: 2 }))).toBe('no_such_call');
  expect(await refusal(client.redo(token, { from_call: 1 }))).toBe('bad_usage');
  const inferred = await run([{ edit: 'a.txt', content: 'two' }], { sandbox: 'off' });
  expect(inferred.calls).toMatchObject([{ number: 1, paths: null }]);
  expect(await refusal(client.undo(inferred.revert_token, { from_call: 1 }))).toBe('calls_not_observed');
});

test.each([
  [
    'a merge that is begun and then concluded',
    'git reset -q --hard',
    'git merge side || :',
    'echo both > a; git add a',
    'git commit -qm Merge',
  ],
  [
    'a rebase that is left half done',
    'git reset -q --hard; git switch -q side',
    'git rebase main || :',
    'echo both > a; git add a',
  ],
  [
    'a commit that is then pruned',
    'git commit -qam Lost',
    'git reset -q --hard HEAD~; git reflog expire --expire=now main HEAD; git gc -q --prune=now',
  ],
  [
    'a repository that is made and then worked in',
    'git init -q inner; cd inner; echo > f',
    'cd inner; git add f; git commit -qm F',
    'cd inner; git switch -qc b',
  ],
  ['a stash that is pushed and popped', 'git stash -qu', 'git switch -qc other', 'git stash pop -q'],
  [
    'a worktree that comes and goes',
    'git worktree add -q tree',
    'cd tree; git commit -qm T --allow-empty',
    'git worktree remove tree',
  ],
  [
    'dependencies that are installed and replaced',
    'mkdir node_modules; echo 1 > node_modules/x; touch node_modules/y',
    'echo 22 > node_modules/x; rm node_modules/y',
  ],
  ['a folder that becomes a file', 'mkdir d; echo > d/f', 'mv d e; echo > d', 'rm -r e; chmod 600 d'],
])('%s goes back call by call, and as a whole', async (_, ...commands) => {
  const cwd = busyRepository();
  const reference = tempFolder();
  cpSync(cwd, reference, { recursive: true });
  // Commits differ by their times.
  const outline = (folder) => [
    describeTree(folder),
    git(folder, 'log', '--all', '--format=[%D]').split('\n').sort(),
    git(folder, '--no-optional-locks', 'status', '--short'),
  ];
  const outlines = commands.map((command) => {
    const earlier = outline(reference);
    shell(reference, command);
    return earlier;
  });
  const before = stateOf(cwd);
  const { json } = await chimeraJson(scriptedRun(commands.map((command) => ({ shell: command }))), { cwd });
  expect(json.attribution).toBe('observed');
  const after = stateOf(cwd);

  expect(await undo(cwd)).toMatchObject({ code: 0, kept: [] });
  expect(stateOf(cwd)).toEqual(before);
  expect(await redo(cwd)).toMatchObject({ code: 0, kept: [] });
  expect(stateOf(cwd)).toEqual(after);
  for (let call = commands.length; call > 0; call--) {
    expect(await undo(cwd, ['--from-call', String(call)])).toMatchObject({ code: 0, kept: [] });
    expect([outline(cwd), git(cwd, 'fsck', '--no-dangling')]).toEqual([outlines[call - 1], '']);
  }
  expect(stateOf(cwd)).toEqual(before);
});

/** A folder with an `opencode` whose reports come well after the writes that they tell of. */
function slowReports() {
  const delay = `process.stdin.on('data', (chunk) => setTimeout(() => process.stdout.write(chunk), 100))`;
  const folder = tempFolder({
    opencode: `#!/bin/sh\n${AGENT_PROGRAMS}/opencode "$@" | node -e "${delay}"\n`,
  });
  chmodSync(join(folder, 'opencode'), 0o755);
  return folder;
}

test.each(AGENTS)("%s's edit, new file and command are told apart", async (agent) => {
  await using lab = await startAgentLab();
  // A real model takes longer than the report of the last call's end. OpenCode's may come later still.
  const inTurn = (step, index) => async () => {
    await vi.waitUntil(() => output.stdout.split('"status":"completed"').length > index, 60_000);
    return step;
  };
  lab.script(agent, agent === 'opencode' ? fixingSteps : fixingSteps.map(inTurn));
  const cwd = tempRepository(failingProject);
  const { output, finished } = lab.startChimera(
    ['run', '--events', '--agent', agent, '--no-verify', 'fix it'],
    {
      cwd,
      env: { PATH: `${slowReports()}:${lab.env.PATH}` },
    },
  );
  await finished;
  const { json } = await lab.chimeraJson(['show'], { cwd });
  expect([json.attribution, ...json.calls.map(({ paths }) => paths).filter(({ length }) => length)]).toEqual([
    'observed',
    ['sum.js'],
    ['NOTES.md'],
    ['by-shell.txt'],
  ]);
});

test.each([
  [
    'the write log',
    [],
    [
      [1, 'one'],
      [2, 'two'],
    ],
  ],
  ['no write log', ['--sandbox', 'off'], null],
])('with %s, a call that is announced behind many messages still gets its write', async (_, flags, calls) => {
  const line = (update) =>
    `${JSON.stringify({ jsonrpc: '2.0', method: 'session/update', params: { sessionId: 's', update } })}\n`;
  const plan = line({ sessionUpdate: 'plan', entries: [] });
  const steps = [
    { edit: 'one', content: '' },
    { shell: 'sleep 0.3', silent: true },
    { raw: plan, repeat: 300 },
    { shell: 'touch two' },
  ];
  // As on a loaded machine, each turn of the event loop takes a while.
  const slow = 'setInterval(()=>Atomics.wait(new(Int32Array)(new(SharedArrayBuffer)(4)),0,0,2),1).unref()';
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${slow}` };
  const { json } = await chimeraJson(scriptedRun(steps, '--no-verify', ...flags), { cwd: tempFolder(), env });
  expect(json.changes.map(({ path, by }) => `${path} ${by}`)).toEqual(['one executor', 'two executor']);
  if (calls) expect(pathsByCall(json)).toEqual(calls);
});
