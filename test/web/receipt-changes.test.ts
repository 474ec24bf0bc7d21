import { expect, test } from 'vitest';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('H11: the card leads with source, and gives a renamed and an ignored folder one line each', async () => {
  const files = { '.gitignore': 'node_modules\n', 'old/a.js': 'a\n', 'old/b.js': 'b\n', 'z.js': 'z\n' };
  const { send, receipts, review, page } = await openScreen({ files });
  await send({ shell: 'mv old src; echo y >> z.js; mkdir node_modules; cd node_modules; touch $(seq 30)' });
  await see(receipts).toContainText(/3 files changed\+130 ignored files/);
  const rows = receipts.getByRole('button', { name: /^(Added|Modified|Deleted|Renamed) / });
  await see(rows).toHaveText([/^old\/→src\/2 files/, /^z\.js/, /^node_modules\/30 files.*ignored/]);
  expect(await accessibilityFaults(page)).toEqual([]);
  await rows.first().click();
  await see(review).toContainText('a.js');
});
