// Runs before each test file: nothing under test may see or touch the developer's own state.
import { mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { removeTree } from './tree.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'chimera-test-')));
// The files share the launcher's compiled code, so that each need not compile every command anew.
const compiled = join(import.meta.dirname, '../../node_modules/.cache/compiled-commands');
for (const folder of [compiled, join(root, 'home/.cache/chimera')]) mkdirSync(folder, { recursive: true });
symlinkSync(compiled, join(root, 'home/.cache/chimera/compiled'));
for (const name of Object.keys(process.env)) {
  if (
    /^(npm_|XDG_|GIT_|CHIMERA_|ANTHROPIC_|CLAUDE|OPENAI_|OPENROUTER_|GEMINI_|GOOGLE_|CODEX_)|^(NO|FORCE)_COLOR$|^NODE_COMPILE_CACHE$/i.test(
      name,
    )
  )
    delete process.env[name];
}
Object.assign(process.env, {
  TEST_ROOT: root,
  HOME: join(root, 'home'),
  CHIMERA_HOME: join(root, 'chimera'),
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
  npm_config_update_notifier: 'false',
});

afterAll(() => removeTree(root));
