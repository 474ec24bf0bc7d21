import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { installScriptedUi, startScriptedUi } from '../terminals/scripted-ui.ts';
import { openScreen, see } from './screen.ts';

test("a conversation in an agent's own UI shows live, with Review and Undo, and the agent learns of the undo", async () => {
  const { workspace, home, sidebar, transcript, receipts, review, button } = await openScreen();
  const env = { ...installScriptedUi(tempFolder()), CHIMERA_HOME: home };
  const ui = await startScriptedUi({ cwd: workspace, env });
  onTestFinished(() => ui.exit());

  await ui.begin('add some notes');
  await sidebar.getByText('add some notes').click();
  const call = { tool_name: 'Bash', tool_use_id: '1', tool_input: { command: 'echo remember > notes.txt' } };
  await ui.hook('PreToolUse', call);
  await see(transcript).toContainText(call.tool_input.command);
  await ui.step({ shell: call.tool_input.command });
  await ui.hook('PostToolUse', call);
  await ui.hook('Stop', { last_assistant_message: 'I added them.' });
  await see(transcript).toContainText('I added them.');

  await button('Review', receipts).click();
  await see(review).toContainText('remember');
  await button('Undo', receipts).click();
  await see(button('Redo', receipts)).toBeVisible();
  expect(existsSync(join(workspace, 'notes.txt'))).toBe(false);
  expect((await ui.begin('and now?')).hookSpecificOutput.additionalContext).toMatch(
    /The user undid[^]*notes.txt/,
  );
});
