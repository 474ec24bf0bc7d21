// An agent and a second writer change files and git at the same time, round by round. Within a round they work on
// different files, and take turns only at git's own locks. The reference is a copy in which the second writer works
// alone. WRITER_CASES sets the number of cases, and WRITER_SEED picks other ones.
import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { promisify } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { AS_NORMAL_USER, chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { describeTree, removeTree, tempFolder } from '../support/tree.ts';
import { REFTABLE } from '../undo/git-repositories.ts';
import { numbered } from '../undo/turns.ts';
import { authors, cues } from './stage.ts';

const numRuns = Number(process.env.WRITER_CASES ?? 8);
const seed = Number(process.env.WRITER_SEED ?? 1);
const SHARED = ['both0', 'both1', 'common/both2'];
const DATES = { GIT_AUTHOR_DATE: '1700000000 +0000', GIT_COMMITTER_DATE: '1700000000 +0000' };

/** Each gives a shell command. Whatever has `who` in its name is that writer's alone. */
const ACTIONS = {
  edit: ({ shared, line, text }) => shared && `sed -i '${line}s/.*/${text}/' ${shared}`,
  rewrite: ({ shared, line, text }) =>
    shared && `all=$(sed '${line}s/.*/${text}/' ${shared}); echo "$all" > ${shared}`,
  write: ({ own, text }) => `echo ${text} > ${own}`,
  append: ({ own, text }) => `echo ${text} >> ${own}`,
  remove: ({ own }) => `rm -f ${own}`,
  rename: ({ own, other }) => `mv ${own} ${other}`,
  chmod: ({ own }) => `[ -L ${own} ] || chmod +x ${own}`,
  link: ({ who, n, text }) => `ln -sfn ${text} ${who}-link${n}`,
  folder: ({ who, n, text }) => `mkdir -p ${who}-dir${n}/deep; echo ${text} > ${who}-dir${n}/deep/${who}`,
  moveFolder: ({ who, n }) => `mv -T ${who}-dir${n} ${who}-dir${(n + 1) % 3}`,
  removeFolder: ({ who, n }) => `rm -rf ${who}-dir${n}`,
  install: ({ who, n, text }) =>
    `mkdir -p node_modules/${who}${n}; echo ${text} > node_modules/${who}${n}/index.js`,
  branch: ({ who, n, text }) =>
    `git branch -f ${who}${n} $(git commit-tree -m ${text} -p start start^{tree})`,
  deleteBranch: ({ who, n }) => `git branch -D ${who}${n}`,
  tag: ({ who, n, text }) => `git tag -f -m ${text} ${who}-tag${n} start`,
  pack: () => 'git pack-refs --all',
  status: () => 'git status',
  worktree: ({ who, n }) => `git worktree add --detach .trees/${who}${n} start`,
  // HEAD, the index and the stash are one writer's for a whole case, since a commit on top of another's keeps that.
  stage: ({ hasHead, own }) => hasHead && `git add ${own}`,
  commit: ({ hasHead, own, text }) =>
    hasHead && `echo ${text} >> ${own}; git add ${own}; git commit -m ${text}`,
  switch: ({ hasHead, who, text }) => hasHead && `git switch -c ${who}-${text}`,
  stash: ({ hasHead, who, text }) =>
    hasHead && `echo ${text} >> ${who}-stashed; git stash push -m ${text} ${who}-stashed`,
};

const small = fc.integer({ min: 0, max: 2 });
const actions = fc.array(
  fc.record({ name: fc.constantFrom(...Object.keys(ACTIONS), 'edit', 'rewrite'), n: small, m: small }),
  { minLength: 1, maxLength: 6, size: 'max' },
);
const story = fc.record({
  rounds: fc.array(
    fc.record({
      agent: actions,
      user: actions,
      shared: fc.array(fc.constantFrom('agent', 'user'), { minLength: 3, maxLength: 3 }),
    }),
    { minLength: 2, maxLength: 5, size: 'max' },
  ),
  head: fc.constantFrom('agent', 'user'),
  reftable: fc.boolean(),
  normalUser: fc.boolean(),
  // Each round is then a tool call, and the undo first goes back to one of them.
  fromCall: fc.option(fc.integer({ min: 1, max: 4 }), { freq: 2 }),
});

const ownFile = (who, n) => [`${who}0`, `${who}1`, `common/${who}2`][n];

function scriptOf(who, round, number, head, lock) {
  const commands = round[who].map(({ name, n, m }, at) =>
    ACTIONS[name]({
      who,
      n,
      text: `${who}-${number}-${at}`,
      own: ownFile(who, n),
      other: ownFile(who, m),
      shared: round.shared[n] === who && SHARED[n],
      line: 8 * m + (who === 'agent' ? 2 : 6),
      hasHead: head === who,
    }),
  );
  const run = (command) => (command.includes('git ') ? `(flock 9; ${command}) 9< ${lock}` : command);
  return `{ :; ${commands.filter(Boolean).map(run).join('\n')}\n} > /dev/null 2>&1; :`;
}

const GIT_STATE = `git fsck --no-dangling 2>&1; git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags
  git symbolic-ref HEAD; git ls-files --stage; git stash list --format=%gs; ls .git/worktrees 2> /dev/null; :`;

/** Either writer may have made the folder for worktrees. */
const filesOf = (folder) =>
  Object.fromEntries(Object.entries(describeTree(folder)).filter(([path]) => path !== '.trees'));

async function check({ rounds, head, reftable, normalUser, fromCall }) {
  const env = { ...DATES, ...(reftable && REFTABLE) };
  const sh = async (cwd, script) =>
    (await promisify(execFile)('sh', ['-c', script], { cwd, env: { ...process.env, ...env } })).stdout;
  const own = ['agent', 'user'].flatMap((who) => [
    ownFile(who, 0),
    ownFile(who, 2),
    `${who}-stashed`,
    `${who}-dir0/deep/${who}`,
    `node_modules/${who}0/index.js`,
  ]);
  const files = [...SHARED.map((path) => [path, numbered(24)]), ...own.map((path) => [path, `${path}\n`])];
  const [cwd, start, cue] = [
    tempFolder({ ...Object.fromEntries(files), '.gitignore': 'node_modules\n.trees\n' }),
    tempFolder(),
    cues(),
  ];
  await sh(
    cwd,
    'git init -q -b main; git add -A; git commit -qm Start; git tag start; git branch agent0; git branch user0',
  );
  cpSync(cwd, start, { recursive: true });
  const [agent, user] = ['agent', 'user'].map((who) =>
    rounds.map((round, at) => scriptOf(who, round, at, head, cue.folder)),
  );

  const options = { cwd, env, prefix: normalUser ? AS_NORMAL_USER : [] };
  const calls = [...agent.map((script, at) => `${cue.pause(`round${at}`)}\n${script}`), cue.pause('end')];
  const flags = ['--no-verify', '--allow-write', cue.folder];
  const steps = calls.map((shell) => ({ shell }));
  const turn = chimeraJson(
    fromCall ? scriptedRun(steps, ...flags) : ['exec', ...flags, '--', 'sh', '-c', calls.join('\n')],
    options,
  );
  for (const [at, script] of user.entries()) {
    await cue.reached(`round${at}`);
    cue.give(`round${at}-go`);
    await sh(cwd, script);
  }
  cue.give('end-go');
  const { json: receipt } = await turn;
  expect(receipt).toMatchObject({ error: null, attribution: 'observed' });

  const isAgents = (path) =>
    SHARED.includes(path)
      ? agent.some((script) => script.includes(path))
      : /^(\.trees\/|node_modules\/|common\/)?agent/.test(path);
  expect(authors(receipt)).toEqual(
    Object.fromEntries(receipt.changes.map(({ path }) => [path, isAgents(path) ? 'executor' : 'unknown'])),
  );
  const refs = receipt.git.flatMap((change) => change.refs.map(({ name }) => name));
  expect(
    refs.filter((name) => !name.includes('/agent') && !(name === 'refs/heads/main' && head === 'agent')),
  ).toEqual([]);

  async function expectUndoToLeave(args, scripts) {
    const { json: undone } = await chimeraJson(['undo', ...args], options);
    expect(undone).toMatchObject({ ok: true });
    const reference = tempFolder();
    cpSync(start, reference, { recursive: true });
    await sh(reference, scripts.join('\n'));
    const stateOf = async (folder) => [filesOf(folder), await sh(folder, GIT_STATE)];
    expect(await stateOf(cwd), JSON.stringify([args, undone.kept])).toEqual(await stateOf(reference));
    removeTree(reference);
  }
  if (fromCall && fromCall <= calls.length)
    await expectUndoToLeave(['--from-call', String(fromCall)], [...agent.slice(0, fromCall - 1), ...user]);
  await expectUndoToLeave([], user);
  for (const folder of [cwd, start]) removeTree(folder);
}

test(
  "W1: with two writers at once, no change has the wrong author, and undo leaves exactly the second writer's work",
  () =>
    fc.assert(fc.asyncProperty(story, check), {
      numRuns,
      seed,
      endOnFailure: true,
      includeErrorInReport: true,
    }),
  Math.max(120_000, numRuns * 20_000),
);
