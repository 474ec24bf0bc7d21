import { execFileSync } from 'node:child_process';
import { appendFileSync, closeSync, existsSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { git, readText, tempRepository } from '../support/tree.ts';
import { cues, stage } from './stage.ts';

const CONFLICT = { ok: false, conflicts: [{ path: 'notes', reason: expect.stringContaining('same time') }] };
const sh = (cwd, script) => execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8' }).trim();

/** The user's open files. They are closed after the turn, since undo refuses a file that is open. */
const held = [];
const closeHeld = () => held.splice(0).forEach((file) => closeSync(file));
afterEach(closeHeld);

function holdOpen(path) {
  held.push(openSync(path, 'a'));
  return held.at(-1);
}

/** Runs a program that pauses between `first` and `last` while the user acts, and undoes it. */
async function undoneTurn(cwd, { first = ':', meanwhile, last = ':', flags = ['--no-verify'] }) {
  const cue = cues();
  const script = `${first}; ${cue.pause('user')}; ${last}`;
  const running = chimeraJson(['exec', ...flags, '--allow-write', cue.folder, '--', 'sh', '-ec', script], {
    cwd,
  });
  await cue.reached('user');
  meanwhile();
  cue.give('user-go');
  expect((await running).json).toMatchObject({ error: null, attribution: 'observed' });
  closeHeld();
  return (await chimeraJson(['undo'], { cwd })).json;
}

test.each([
  ['the program', ['--no-verify']],
  ['the program and its checks', ['--verify', ': >> notes']],
])("W1: the user's write to a file that they keep open is kept when %s opened it", async (_, flags) => {
  const cwd = tempRepository({ notes: '' });
  const file = holdOpen(join(cwd, 'notes'));
  const meanwhile = () => writeSync(file, 'mine\n');
  expect(await undoneTurn(cwd, { first: ': >> notes; echo > other', meanwhile, flags })).toMatchObject(
    CONFLICT,
  );
  expect(readText(cwd, 'notes')).toBe('mine\n');
});

test('W1: a file that the user keeps open and nobody changes is no conflict', async () => {
  const cwd = tempRepository({ notes: '', other: '' });
  holdOpen(join(cwd, 'notes'));
  const undone = await undoneTurn(cwd, { first: ': >> notes; echo > other', meanwhile() {} });
  expect(undone).toMatchObject({ ok: true, restored: ['other'] });
});

/** A turn whose background process writes to `notes` and still has it open at the end. */
async function withServer(meanwhile) {
  const { workspace, cue, client, run } = await stage({ notes: '' });
  const writes = `echo agent >&3; ${cue.pause('open')}; echo agent >&3`;
  const turn = run([
    { spawn: `exec 3>> notes; ${writes}; ${cue.pause('idle')}; exec 3>&-; ${cue.pause('closed')}` },
    { waitFor: cue.path('idle') },
  ]);
  await cue.reached('open');
  meanwhile(join(workspace, 'notes'));
  cue.give('open-go');
  const { revert_token } = await turn;
  closeHeld();
  cue.give('idle-go');
  await cue.reached('closed');
  const undone = await client.undo(revert_token);
  return [undone, readText(workspace, 'notes')];
}

test.each([
  ['appends to', (path) => appendFileSync(path, 'mine\n')],
  ['replaces', (path) => sh('/', `sed -i '$a mine' ${path}`)],
  ['also holds and writes', (path) => writeSync(holdOpen(path), 'mine\n')],
])('W1: it is a conflict if the user %s a file that a background process has open', async (_, meanwhile) => {
  expect(await withServer(meanwhile)).toMatchObject([CONFLICT, expect.stringContaining('mine')]);
});

test("W1: a background process's log that the user only reads is undone", async () => {
  expect(await withServer((path) => sh('/', `cat ${path}`))).toMatchObject([{ ok: true }, '']);
});

test.each([
  ['commit', ':', ':'],
  ['commit and packing', ':', 'git -C sub branch -qD old; git -C sub gc -q'],
  ["commit that follows the turn's own use of git", 'git branch theirs', ':'],
])(
  "W1: a nested repository that the turn renamed comes back whole after the user's %s",
  async (_, first, more) => {
    const cwd = tempRepository({ a: '' });
    sh(cwd, 'git init -q sub; cd sub; echo s > s; git add s; git commit -qm Start; git branch old');
    const meanwhile = () => sh(cwd, `echo t >> sub/s; git -C sub commit -qam Mine; ${more}`);
    expect(await undoneTurn(cwd, { first, meanwhile, last: 'mv sub sub2' })).toMatchObject({ ok: true });
    const inSub = (...args) => git(join(cwd, 'sub'), '--git-dir=.git', ...args);
    expect([inSub('log', '--format=%s'), inSub('status', '--short'), inSub('fsck', '--no-dangling')]).toEqual(
      ['Mine\nStart', '', ''],
    );
    expect([readText(cwd, 'sub/s'), existsSync(join(cwd, 'sub2'))]).toEqual(['s\nt\n', false]);
  },
);
