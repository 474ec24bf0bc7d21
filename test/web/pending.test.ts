import { expect, test } from 'vitest';
import { cues } from '../turn/stage.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('V10: a receipt shows while its checks run, the next message starts, and the verdict arrives in place', async () => {
  const cue = cues();
  const { send, receipts, button, page } = await openScreen({
    files: { 'a.txt': 'old\n' },
    config: { verify: `${cue.pause('checks')}; grep -q old a.txt`, allow_write: [cue.folder] },
  });
  await send({ edit: 'a.txt', content: 'new\n' });
  await see(receipts).toContainText(/Checks running.*a\.txt/s);
  expect(await accessibilityFaults(page)).toEqual([]);

  await send({ edit: 'a.txt', content: 'newer\n' });
  await see(receipts).toHaveCount(2);
  // While the transcript measures the new row it hides it, and `last()` is the first receipt.
  await button('Stop the checks', receipts.nth(1)).click();
  await see(receipts.nth(1)).toContainText('No clear verdict');
  cue.give('checks-go');
  await see(receipts.first()).toContainText(/Checks failed.*passed before/s);
});
