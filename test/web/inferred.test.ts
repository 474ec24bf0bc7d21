import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openScreen, see } from './screen.ts';

test('without the write log, an undo lists what it took back by its time alone', async () => {
  const { workspace, send, button, receipts } = await openScreen({ config: { sandbox: 'off' } });
  await send({ edit: 'edited.txt', content: 'a' }, { shell: 'echo b > unreported.txt' });
  await see(receipts).toHaveCount(1);
  await button('Undo').click();
  await see(receipts).toContainText(/Redo returns it\s*unreported\.txt/);
  expect(existsSync(join(workspace, 'unreported.txt'))).toBe(false);
});
