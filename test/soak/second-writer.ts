// A person who edits, commits and pulls in the workspace, and keeps a ledger of all that they wrote. They share a lock
// with the agents, so that neither overwrites the other. Chimera knows nothing of it, and crosses them at any moment.
import { execFile } from 'node:child_process';
import { globSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { git, readText, tempFolder, tempRepository } from '../support/tree.ts';
import { numbered } from '../undo/turns.ts';
import { dice } from './support.ts';

export const SHARED = ['shared/0.txt', 'shared/1.txt', 'shared/2.txt'];
export const AGENT_LINES = [2, 10, 18];
const OWN_LINES = [6, 14, 22];
/** Nobody else writes these. */
export const isOwn = (path) => /^(mine\/|pulled\/|\.env$)/.test(path);

export function createSecondWriter() {
  const files = { 'mine/0.txt': 'start\n', 'pulled/0.txt': 'start\n', '.env': 'KEY=1\n' };
  const workspace = tempRepository({
    ...files,
    ...Object.fromEntries(SHARED.map((path) => [path, numbered(24)])),
    'agent/0.txt': 'start\n',
    '.gitignore': '.env\n',
  });
  const [colleague, lock] = [tempFolder(), tempFolder()];
  git(colleague, 'clone', '-q', workspace, '.');
  git(workspace, 'remote', 'add', 'origin', colleague);
  const lines = new Map();
  const commits = [];
  const tally = { saves: 0, commits: 0, pulls: 0, packings: 0, refusals: {} };
  const roll = dice('second writer');
  const locked = (command) => `flock ${lock} sh -ec '${command}'`;
  const sh = async (command, cwd = workspace) =>
    (await promisify(execFile)('sh', ['-ec', command], { cwd })).stdout.trim();

  /** Git refuses while another holds its locks or has staged files. A lock that a kill left is removed, as git advises. */
  async function commitWith(command) {
    try {
      commits.push(await sh(locked(`${command} > /dev/null; git rev-parse HEAD`)));
      return true;
    } catch ({ stderr }) {
      const reason = /^(error|fatal): [\w ]+/m.exec(stderr)?.[0];
      tally.refusals[reason] = (tally.refusals[reason] ?? 0) + 1;
      await sh(locked('find .git -name "*.lock" -mmin +0.2 -delete || :'));
      return false;
    }
  }

  async function save(path, content, command) {
    await sh(command);
    if (content === null) delete files[path];
    else files[path] = content;
    tally.saves++;
  }

  const ownFile = () => (roll(8) === 0 ? '.env' : `mine/${roll(12)}.txt`);
  async function editShared(text, inPlace) {
    const [path, line] = [SHARED[roll(3)], OWN_LINES[roll(3)]];
    const edit = `${line}s/.*/${text}/`;
    await sh(
      locked(inPlace ? `all=$(sed ${edit} ${path}); echo "$all" > ${path}` : `sed -i ${edit} ${path}`),
    );
    lines.set(`${path}:${line}`, text);
    tally.saves++;
  }
  const actions = [
    (text, path = ownFile()) => save(path, `${files[path] ?? ''}${text}\n`, `echo ${text} >> ${path}`),
    (text, path = ownFile()) => save(path, `${text}\n`, `echo ${text} > mine/new; mv mine/new ${path}`),
    (_, path = `mine/${1 + roll(11)}.txt`) => save(path, null, `rm -f ${path}`),
    (text) => editShared(text, true),
    (text) => editShared(text, false),
    async (text) => {
      const command = `git add mine shared; git commit --allow-empty -m ${text} mine shared`;
      // Git would keep the objects of undone commits loose for two weeks, and memory follows a workspace's size.
      if (roll(20) === 0 && (await commitWith('git gc -q --prune=1.minute.ago'))) tally.packings++;
      if (await commitWith(command)) tally.commits++;
    },
    async (text, path = `pulled/${roll(5)}.txt`) => {
      await sh(`echo ${text} > ${path}; git add ${path}; git commit -m ${text}`, colleague);
      // A pull that meets a lock may have written its files already.
      const pull =
        'git reset -q; git checkout -q pulled; git clean -fq pulled; git pull --no-rebase --no-edit origin main';
      while (!(await commitWith(pull))) await sleep(200);
      files[path] = `${text}\n`;
      tally.pulls++;
    },
  ];

  function expectFiles() {
    const paths = globSync(['mine/*', 'pulled/*', '.env'], { cwd: workspace });
    expect(Object.fromEntries(paths.map((path) => [path, readText(workspace, path)]))).toEqual(files);
    const lineAt = ([path, line]) => readText(workspace, path).split('\n')[line - 1];
    expect(new Map(lines.keys().map((place) => [place, lineAt(place.split(':'))]))).toEqual(lines);
  }

  let step = 0;
  return {
    workspace,
    tally,
    lock,
    locked,
    /** Checks the ledger after each action, since a later save would hide a loss. */
    async workWhile(goesOn) {
      while (goesOn()) {
        await actions[roll(actions.length)](`mine-${step++}`);
        await sleep(roll(200));
        expectFiles();
      }
    },
    expectNothingLost() {
      expectFiles();
      const history = new Set(git(workspace, 'rev-list', 'HEAD').split('\n'));
      expect(commits.filter((commit) => !history.has(commit))).toEqual([]);
      expect(git(workspace, 'fsck', '--no-dangling')).toBe('');
    },
  };
}
