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
  await button('Stop the checks', receipts.last()).click();
  await see(receipts.last()).toContainText('No clear verdict');
  cue.give('checks-go');
  await see(receipts.first()).toContainText(/Checks failed.*passed before/s);
});
