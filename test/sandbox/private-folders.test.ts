import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { bubblewrap } from '../../src/sandbox/confinement/backends/bubblewrap.ts';
import { startLaunch } from '../../src/sandbox/confinement/backends/launch.ts';
import { planMounts } from '../../src/sandbox/confinement/backends/mounts.ts';
import { Rules } from '../../src/sandbox/confinement/rules.ts';
import { chimera } from '../support/cli.ts';
import { git, readText, tempFolder, writeFiles } from '../support/tree.ts';
import { newHome, policyFor, shell, USERS } from './setting.ts';

const SECRET = 'Zq81LmX4tR7vB2nK9wD3';
const EXPORT = `export NPM_TOKEN=${SECRET}\n`;
const REPLACED = {
  '.zsh_history': SECRET,
  '.bashrc': EXPORT,
  '.netrc': SECRET,
  '.claude.json': SECRET,
  '.npmrc': `_authToken=${SECRET}\n`,
  '.cargo/credentials.toml': SECRET,
  '.cache/huggingface/token': SECRET,
  'code/other/.env': SECRET,
  'code/other/apps/web/.env.local': SECRET,
};
const ORDINARY = {
  '.cache/one/a': '',
  '.cache/two/a': '',
  '.config/tool/a': '',
  'code/other/package.json': '{}',
  'code/plain/package.json': '{}',
  'code/project/a': '',
};

function replace(path, text) {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

describe.each(USERS)('as %s', (_, prefix) => {
  /** Runs `script` in the sandbox once `change` has run outside. `await COMMAND` in it waits for success. */
  async function afterChange(home, change, script) {
    const cwd = join(home, 'code/project');
    const all = `await() { until "$@" 2>/dev/null; do sleep 0.02; done; }; touch started; await test -e changed; ${script}`;
    const running = chimera(['exec', '--no-verify', '--', 'sh', '-c', all], { cwd, prefix });
    await vi.waitUntil(() => existsSync(join(cwd, 'started')), { timeout: 60_000 });
    change();
    writeFileSync(join(cwd, 'changed'), '');
    return (await running).stdout;
  }

  test('B1: a secret that is replaced, written or first made outside stays hidden from a running child', async () => {
    const home = newHome({ ...REPLACED, ...ORDINARY, '.zshrc': '', '.gitconfig': '', '.aws/old': '' });
    function change() {
      for (const [path, text] of Object.entries(REPLACED)) replace(join(home, path), text);
      appendFileSync(join(home, '.zshrc'), `${EXPORT}# edited\n`);
      appendFileSync(join(home, '.gitconfig'), `[http]\nextraHeader = ${SECRET}\n`);
      rmSync(join(home, '.aws'), { recursive: true });
      const made = ['.aws/credentials', '.config/gh/hosts.yml', '.pgpass', '.psql_history', '.bashrc.swp'];
      for (const path of [...made, '.local/share/keyrings/a', 'code/other/.env.test', 'code/plain/.env'])
        writeFiles(home, { [path]: SECRET });
      utimesSync(home, 1, 1);
      writeFiles(home, { '.profile': EXPORT, last: '' });
    }
    const look = `grep -Rls ${SECRET} ~`;
    const script = `${look}; await test -e ~/last; await grep -q edited ~/.zshrc; ${look}; ls -A ~/code/other`;
    expect(await afterChange(home, change, script)).toBe('apps\npackage.json\n');
  });

  test('ordinary entries follow the host', async () => {
    const home = newHome({
      ...REPLACED,
      ...ORDINARY,
      notes: 'old\n',
      gone: '',
      'code/other/dist/a': 'old\n',
    });
    git(join(home, 'code/other'), 'init', '-q');
    function change() {
      replace(join(home, 'notes'), 'replaced\n');
      git(home, 'config', '--global', 'user.name', 'Changed');
      rmSync(join(home, 'code/other/dist'), { recursive: true });
      writeFiles(home, { 'code/other/dist/a': 'rebuilt\n', '.config/new/a': 'new\n' });
      symlinkSync('notes', join(home, 'link'));
      rmSync(join(home, 'gone'));
    }
    const script = `await cat ~/link >/dev/null; await grep replaced ~/link; await git config user.name
      await grep rebuilt ../other/dist/a; await cat ~/.config/new/a; await test ! -e ~/gone
      git -C ../other/dist rev-parse --show-prefix; for each in notes new .config/new/b; do touch ~/$each && echo $each; done`;
    expect(await afterChange(home, change, script)).toBe('replaced\nChanged\nrebuilt\nnew\ndist/\n');
    expect(readText(home, 'code/other/dist/a')).toBe('rebuilt\n');
  });

  test('a folder with a secret that cannot be listed keeps its other files', async () => {
    const home = newHome({ ...ORDINARY, '.cargo/credentials': SECRET, '.cargo/bin/tool': 'found\n' });
    chmodSync(join(home, '.cargo'), 0o111);
    onTestFinished(() => chmodSync(join(home, '.cargo'), 0o755));
    expect(await afterChange(home, () => {}, 'cat ~/.cargo/credentials ~/.cargo/bin/tool')).toBe('found\n');
  });

  test('children start and see no secret while a second writer replaces those files without a pause', async () => {
    const home = newHome({ ...REPLACED, ...ORDINARY });
    const loop = `const fs = require('fs');
      for (const end = Date.now() + 60_000; Date.now() < end; )
        for (const [path, text] of ${JSON.stringify(Object.entries(REPLACED))}) {
          fs.writeFileSync(path + '.tmp.1', text);
          fs.renameSync(path + '.tmp.1', path);
        }`;
    const writer = spawn(process.execPath, ['-e', loop], { cwd: home, stdio: 'ignore' });
    onTestFinished(async () => void (writer.kill() && (await once(writer, 'exit'))));
    const script = `for i in $(seq 5); do grep -Rls ${SECRET} ~; done; echo done`;
    const cwd = join(home, 'code/project');
    for (let run = 0; run < 2; run++)
      expect((await chimera(['exec', '--no-verify', '--', 'sh', '-c', script], { cwd, prefix })).stdout).toBe(
        'done\n',
      );
  });
});

test('a private folder keeps modes and names that are not UTF-8', async () => {
  const home = newHome();
  writeFileSync(Buffer.concat([Buffer.from(`${home}/`), Buffer.of(0xff)]), 'odd\n');
  mkdirSync(join(home, '.bashrc.d'));
  writeFileSync(join(home, '.bashrc.d/run'), 'echo ran', { mode: 0o755 });
  expect((await shell('cat ~/*; ~/.bashrc.d/run', policyFor(tempFolder()))).stdout).toBe('odd\nran\n');
});

test('a program never starts if its private folders were not made', async () => {
  const [home, workspace] = [tempFolder({ key: SECRET }), tempFolder()];
  const rules = new Rules();
  rules.set(join(home, 'key'), 'hidden', 'credentials');
  rules.set(workspace, 'write', 'workspace');
  const mounts = planMounts(rules, { workspace });
  const confinement = { rules, mounts, workspace, cwd: workspace, agent: null, network: true };
  const launch = bubblewrap('/usr/bin/bwrap', true).wrap(['/bin/sh', '-c', 'echo > ran'], confinement);
  const child = await startLaunch({ ...launch, pause: async () => {} }, ['ignore', 'ignore', 'ignore'], {});
  expect(await once(child, 'exit')).toEqual([1, null]);
  expect(existsSync(join(workspace, 'ran'))).toBe(false);
});
