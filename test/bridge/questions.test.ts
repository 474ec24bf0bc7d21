import { expect, test } from 'vitest';
import { DATABASE, EVERY_FIELD, EVERY_VALUE, questionStep } from '../support/questions.ts';
import { tempFolder } from '../support/tree.ts';
import { openEditor } from './editor.ts';

test("the agent's question goes to the editor as a form, and an answer that does not fit declines it", async () => {
  const forms = [];
  const answers = [EVERY_VALUE, { database: 'oracle' }];
  const editor = await openEditor({
    fillForm: (form) => (forms.push(form), { action: 'accept', content: answers.shift() }),
  });
  await editor.newSession(tempFolder());
  const step = questionStep('Set it up', EVERY_FIELD, ['database']);
  const { text } = await editor.prompt([step, step]);
  const { database, port } = EVERY_FIELD;
  expect(forms[0]).toMatchObject({
    sessionId: editor.sessionId,
    message: 'Set it up',
    requestedSchema: { properties: { database, port }, required: ['database'] },
  });
  expect(text).toContain(
    `${JSON.stringify({ action: 'accept', content: EVERY_VALUE })}}{"result":{"action":"decline"}}`,
  );
});

test('an editor with no forms is shown the question that was declined', async () => {
  const editor = await openEditor();
  await editor.newSession(tempFolder());
  const { text } = await editor.prompt([questionStep('Which database?', { database: DATABASE })]);
  expect(text).toMatch(/Which database\?\n> Database \(Postgres \/ SQLite\)[^]*next message[^]*"decline"/);
});
