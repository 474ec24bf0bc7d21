// Runs before each test file: nothing under test may see or touch the developer's own state.
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { makeHome } from './home.ts';
import { removeTree } from './tree.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'chimera-test-')));
makeHome(join(root, 'home'));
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
