import { execFileSync } from 'node:child_process';
import { readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkFileAccess } from '../../src/sandbox/file-rules.ts';
import { stablePath } from '../../src/platform/stable-path.ts';
import { readText, tempFolder, tempRepository } from '../support/tree.ts';
import { newHome, policyFor } from './setting.ts';

function project() {
  const home = newHome({
    '.ssh/key': '',
    '.codex/auth.json': '',
    'notes.txt': '',
    'deep/er/a': '',
    '.npm/a': '',
  });
  const workspace = tempRepository({ 'src/a.ts': '', '.mcp.json': '{}' });
  const links = {
    inside: 'src',
    keys: join(home, '.ssh'),
    dangling: join(home, 'not-yet'),
    deep: join(home, 'deep/er'),
    hooks: '.git/hooks',
    loop: 'loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(workspace, name));
  const expand = (path) =>
    path
      .replace('~', home)
      .replace('STATE', process.env.CHIMERA_HOME)
      .replace(/^(?!\/)/, `${workspace}/`);
  return { home, workspace, expand };
}

describe.each(['auto', 'off'])('with the sandbox %s', (sandbox) => {
  test('A12: each path gets the answer of the sandbox, after links', () => {
    const { workspace, expand } = project();
    const expected = {
      'src/new/b.ts': ['ok', 'ok'],
      'inside/a.ts': ['ok', 'ok'],
      '.github/workflows/ci.yml': ['ok', 'ok'],
      '../beside': ['ok', 'outside'],
      '~/notes.txt': ['ok', 'outside'],
      '~/.npm/a': ['ok', 'outside'],
      '~/.gemini/tmp/plan.md': ['ok', 'ok'],
      '~/.gemini/settings.json': ['ok', 'read_only'],
      '~/.gemini/extensions/new.json': ['ok', 'outside'],
      dangling: ['ok', 'outside'],
      'deep/../new': ['ok', 'outside'],
      'missing/../keys/key': ['hidden', 'hidden'],
      '~/.aws/not-yet': ['hidden', 'hidden'],
      '~/.codex/auth.json': ['hidden', 'hidden'],
      'STATE/token': ['hidden', 'hidden'],
      '/proc/self/environ': ['hidden', 'hidden'],
      '/dev/zero': ['hidden', 'hidden'],
      loop: ['hidden', 'hidden'],
      'a\0b': ['hidden', 'hidden'],
      'hooks/pre-commit': ['ok', 'read_only'],
      '.git/commondir': ['ok', 'read_only'],
      'nested/.git/config': ['ok', 'read_only'],
      '.mcp.json': ['ok', 'read_only'],
      '.chimera.jsonc': ['ok', 'read_only'],
      '.claude/settings.local.json': ['ok', 'read_only'],
    };
    const policy = policyFor(workspace, { sandbox, agent: 'gemini' });
    const answers = Object.keys(expected).map((path) => [
      path,
      ['read', 'write'].map((access) => checkFileAccess(policy, expand(path), access).why ?? 'ok'),
    ]);
    expect(Object.fromEntries(answers)).toEqual(expected);
  });
});

test('a refusal gives the option that lifts it, and that option does', () => {
  const { home, workspace, expand } = project();
  const key = join(home, '.ssh/key');
  expect(checkFileAccess(policyFor(workspace), expand('keys/key'), 'read').fix).toContain(
    `--allow-read ${key}`,
  );
  const allow = { allow_read: [key], allow_write: [expand('.mcp.json'), expand('STATE')] };
  const policy = policyFor(workspace, { allow });
  expect(checkFileAccess(policy, expand('keys/key'), 'read')).toEqual({ allowed: true, realPath: key });
  expect(checkFileAccess(policy, expand('keys/key'), 'write').allowed).toBe(false);
  expect(checkFileAccess(policy, expand('.mcp.json'), 'write').allowed).toBe(true);
  expect(checkFileAccess(policy, expand('STATE/token'), 'read').allowed).toBe(false);
});

test.for([
  ['git config core.hooksPath tools', 'tools/pre-commit'],
  ['git config include.path ../shared.gitconfig', 'shared.gitconfig'],
  ['mkdir .git/modules && git init -q --bare .git/modules/a && ln -sf "$PWD/b" .git/modules/a/config', 'b'],
  ['ln -sf src/a.ts .mcp.json', 'src/a.ts'],
  ['ln -s inside .claude', 'src/settings.json'],
  ['mkdir .codex && ln -s ../hop .codex/config.toml', 'b', 'ln -s b hop'],
  ['ln -s "$PWD/src" ~/.aws', 'src/a.ts'],
  ['ln -s ../notes.txt ~/.ssh/id_ed25519', '~/notes.txt'],
  ['mkdir -p ~/.config/chromium', '~/.config/chromium/Cookies'],
  ['echo color=no > ~/.npmrc', '~/.npmrc', 'echo _auth=ab > ~/.npmrc'],
])('the rules follow the disk at once: %s', ([command, path, lastCommand]) => {
  const { workspace, expand } = project();
  const run = (line) => execFileSync('sh', ['-c', line], { cwd: workspace });
  const policy = policyFor(workspace);
  const access = path.startsWith('~') ? 'read' : 'write';
  const allowed = () => checkFileAccess(policy, expand(path), access).allowed;
  if (lastCommand) run(command);
  expect(allowed()).toBe(true);
  run(lastCommand ?? command);
  expect(allowed()).toBe(false);
});

test('a link that is swapped in after the check is not followed', () => {
  const [workspace, outside] = [tempFolder(), tempFolder()];
  const path = join(workspace, 'new/folder/a');
  using pinned = stablePath(path, { makeFolders: true });
  renameSync(join(workspace, 'new'), join(workspace, 'moved'));
  symlinkSync(outside, join(workspace, 'new'));

  writeFileSync(pinned.path, 'x');
  expect(readText(workspace, 'moved/folder/a')).toBe('x');
  expect(() => stablePath(path, { makeFolders: true })).toThrow(/ENOTDIR/);
  expect(readdirSync(outside)).toEqual([]);
});
