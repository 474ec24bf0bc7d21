import { mkdtempSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { explainBlocked } from '../../src/sandbox/blocked.ts';
import { splitCommand } from '../../src/platform/argv.ts';
import { chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { removeTree, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { listenOn, newHome, policyFor, shell, withVariables } from './setting.ts';

const allowLines = (output, policy, who) => explainBlocked(output, policy, who).map(({ allow }) => allow);

function allowing(workspace, line) {
  const [option, value] = splitCommand(line);
  return policyFor(workspace, { allow: { [option.slice(2).replace('-', '_')]: [value] } });
}

test.each([
  ['cat ~/.aws/credentials', '--allow-read HOME/.aws/credentials'],
  ['node -e "fs.readFileSync(os.homedir() + \'/.netrc\')"', '--allow-read HOME/.netrc'],
  ['mkdir -p ~/"my data"/new/folder', "--allow-write 'HOME/my data/new'"],
  ['echo x > ~/tools/new', '--allow-write HOME/tools/new'],
  ['git config a.b c', '--allow-write WORKSPACE/.git/config'],
  ['node -e "net.connect(os.homedir() + \'/db.sock\')"', '--allow-socket HOME/db.sock'],
  [': "${DEPLOY_TOKEN:?must be set}"', '--pass-env DEPLOY_TOKEN'],
])('S8: when `%s` is blocked, the line that is given lets it work', async (command, line) => {
  const home = newHome({ '.aws/credentials': '', '.netrc': '', 'my data/a': '', 'tools/a': '' });
  const workspace = tempRepository({ a: '' });
  withVariables({ DEPLOY_TOKEN: 'made-up' });
  await listenOn(join(home, 'db.sock'));
  const { stderr } = await shell(command, policyFor(workspace));
  const lines = allowLines(stderr, policyFor(workspace), 'executor');
  expect(lines).toEqual([line.replace('HOME', home).replace('WORKSPACE', workspace)]);

  expect(await shell(command, allowing(workspace, lines[0]))).toMatchObject({ code: 0 });
});

test.each([
  ['git@example.com: Permission denied (publickey).', '--allow-read HOME/.ssh --allow-socket HOME/agent'],
  ['error: gpg failed to sign the data', '--allow-write HOME/.gnupg'],
  ['npm error code E401', '--allow-read HOME/.npmrc --pass-env NPM_TOKEN'],
  ["fatal: could not read Username for 'https://example.com'", '--allow-read HOME/.git-credentials'],
])('S8: %j gets its line', async (output, line) => {
  const files = ['.ssh/key', '.gnupg/pubring.kbx', '.npmrc', '.git-credentials'];
  const home = newHome(Object.fromEntries(files.map((path) => [path, '_authToken=made-up'])));
  withVariables({ SSH_AUTH_SOCK: join(home, 'agent'), NPM_TOKEN: 'made-up', GH_TOKEN: '', GITHUB_TOKEN: '' });
  await listenOn(process.env.SSH_AUTH_SOCK);
  const policy = policyFor(tempFolder());
  await shell('true', policy);
  expect(allowLines(output, policy, 'executor')).toEqual([line.replaceAll('HOME', home)]);
});

test.each([
  'AssertionError: expected 5, got -1',
  'Error: OTHER_TOKEN is not set',
  '✔ complains when DEPLOY_TOKEN is missing',
  '✖ parses DEPLOY_TOKEN',
  "ENOENT: no such file or directory, open 'HOME/.ssh/never-there'",
  "ENOENT: no such file or directory, open 'fixtures/a.json'",
  'error: could not write config file .git/config: Device or resource busy',
  'Permission denied: STATE/sandbox',
  'CHIMERA_SERVER_TOKEN is not set',
])('an honest failure is not blamed on the sandbox: %s', async (output) => {
  const home = newHome({ '.ssh/key': '' });
  withVariables({ DEPLOY_TOKEN: 'made-up', CHIMERA_SERVER_TOKEN: 'made-up' });
  const policy = policyFor(tempRepository({ a: '' }));
  await shell('true', policy);
  const text = output.replace('HOME', home).replace('STATE', process.env.CHIMERA_HOME);
  expect(allowLines(text, policy, 'verifier')).toEqual([]);
});

test.each([
  ['cat FOLDER/data', '--allow-read FOLDER/data'],
  ['echo x > FOLDER/new', '--allow-write FOLDER'],
])("S8: a script that runs `%s` in the host's temp folder gets its line", async (command, line) => {
  const folder = realpathSync(mkdtempSync('/tmp/chimera-test-data-'));
  onTestFinished(() => removeTree(folder));
  writeFiles(folder, { data: '' });
  const workspace = tempFolder({ script: command.replace('FOLDER', folder) });
  const { stderr } = await shell('sh script', policyFor(workspace));
  const lines = allowLines(stderr, policyFor(workspace), 'executor');
  expect(lines).toEqual([line.replace('FOLDER', folder)]);
  expect((await shell('sh script', allowing(workspace, lines[0]))).code).toBe(0);
});

test('M7: Seatbelt’s "Operation not permitted" gets its line, for a write and for a read', () => {
  const home = newHome({ '.ssh/key': '' });
  const output = `mkdir: ${home}/.tool: Operation not permitted\ncat: ${home}/.ssh/key: Operation not permitted`;
  const lines = (backend) =>
    explainBlocked(output, policyFor(tempFolder()), 'executor', { backend }).map(({ allow }) => allow);
  expect(lines('sandbox-exec')).toEqual([`--allow-write ${home}/.tool`, `--allow-read ${home}/.ssh/key`]);
  expect(lines('bubblewrap')).toEqual([`--allow-read ${home}/.ssh/key`]);
});

test('with the sandbox off, no path is blamed', () => {
  const home = newHome({ '.ssh/key': '' });
  const policy = policyFor(tempFolder(), { sandbox: 'off' });
  expect(allowLines(`cat: ${home}/.ssh/key: Permission denied`, policy, 'executor')).toEqual([]);
});

test('S8: checks that need a withheld token abstain, are not sent back, and pass with the line', async () => {
  const check = 'node -e "assert(process.env.DEPLOY_TOKEN, \'DEPLOY_TOKEN is not set\')"';
  const options = { cwd: tempRepository({ a: '' }), env: { DEPLOY_TOKEN: 'made-up-value' } };
  const turn = async (...flags) =>
    (await chimeraJson(scriptedRun([{ shell: 'echo x >> a' }], '--verify', check, ...flags), options)).json;

  const receipt = await turn('--fix', '2');
  expect(receipt).toMatchObject({ verdict: { state: 'abstained' }, fix_rounds: 0 });
  expect(receipt.blocked.map(({ allow }) => allow)).toEqual(['--verifier-pass-env DEPLOY_TOKEN']);
  expect((await turn(...splitCommand(receipt.blocked[0].allow))).verdict.state).toBe('passed');
});

test("S8: an agent's blocked command is on the receipt", async () => {
  const home = newHome();
  const { json } = await chimeraJson(scriptedRun([{ shell: 'touch ~/new' }]), { cwd: tempFolder() });
  expect(json.blocked).toEqual([
    { reason: expect.stringContaining('refused a write'), allow: `--allow-write ${home}/new` },
  ]);
});
