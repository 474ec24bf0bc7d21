import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { openEditor } from './editor.ts';

test('C2: the editor gets a command with its lines, and an edit of several files as diffs', async () => {
  const editor = await openEditor();
  const cwd = tempFolder({ 'a.txt': 'old\n' });
  await editor.newSession(cwd);
  const command = '# list only\nrm -rf docs';
  await editor.prompt([
    { ask: command, kind: 'execute', input: { command } },
    { ask: 'Edit files', diffs: ['a.txt', 'b.txt'].map((path) => ({ path, newText: 'new\n' })) },
  ]);
  expect(editor.questions.map(({ toolCall }) => toolCall)).toMatchObject([
    {
      title: '# list only ⏎ rm -rf docs',
      content: [{ content: { text: `\`\`\`text\n${command}\n\`\`\`` } }],
    },
    {
      content: [
        { type: 'diff', path: join(cwd, 'a.txt'), oldText: 'old\n', newText: 'new\n' },
        { type: 'diff', path: join(cwd, 'b.txt'), oldText: null, newText: 'new\n' },
      ],
    },
  ]);
});
