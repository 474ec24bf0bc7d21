import { expect, test } from 'vitest';
import { failingProject } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

test('V8: the verdict names the old tests that no longer hold beside their diff, and one click accepts', async () => {
  const { send, receipts, button, page } = await openScreen({
    files: { ...failingProject, 'sum.js': 'export const sum = (a, b) => a + b;\n' },
    config: { verify: `${process.execPath} --test` },
  });
  await send({ shell: "sed -i 's/a + b/a * b/; s/3), 5/3), 6/' sum.js sum.test.js" });
  await see(receipts).toContainText(/Today's tests pass\. These old ones no longer hold: adds.*\+.*3\), 6/s);
  expect(await accessibilityFaults(page)).toEqual([]);

  await button('Accept the changed tests').click();
  await see(receipts).toContainText(/Checks passed.*accepted.*Tests changed.*sum\.test\.js/s);
  await see(button('Accept the changed tests')).toHaveCount(0);
});
