import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PIXEL_PNG } from '../support/pixel.ts';
import { readText } from '../support/tree.ts';
import { accessibilityFaults, openScreen, see } from './screen.ts';

const source = (first, last) =>
  `// Limits from ${first}\nconst first = ${first};\n${'step();\n'.repeat(20)}const last = ${last};\n`;

test('a hunk and a file are undone and redone alone', async () => {
  const { send, button, review, receipts, workspace, page } = await openScreen({
    files: { 'a.js': source(1, 2) },
  });
  await send({ edit: 'a.js', content: source(10, 20) }, { edit: 'b.js', content: 'b\n' });
  await button('Review').click();
  await see(review.locator('[data-line] span[style]').first()).toBeVisible();
  expect(await accessibilityFaults(page)).toEqual([]);

  await button('Undo hunk').last().click();
  await see(button('Redo hunk')).toHaveCount(1);
  expect(readText(workspace, 'a.js')).toBe(source(10, 2));
  await see(review).toContainText('Partly undone');
  await see(receipts.getByText('undone in part')).toHaveCount(1);

  await button('Undo this file', review.getByRole('region', { name: 'b.js' })).click();
  await see(button('Redo this file')).toHaveCount(1);
  expect(existsSync(join(workspace, 'b.js'))).toBe(false);

  await button('Redo hunk').click();
  await see(button('Undo hunk')).toHaveCount(2);
  expect(readText(workspace, 'a.js')).toBe(source(10, 20));
  expect(existsSync(join(workspace, 'b.js'))).toBe(false);

  await button('Split').click();
  await see(review.locator('[data-deletions]').first()).toContainText('const first = 1;');
  await see(review.locator('[data-additions]').first()).toContainText('const first = 10;');
});

test('comments on lines become the next message', async () => {
  const { send, button, review, page, message, receipts, server } = await openScreen({
    files: { 'a.js': source(1, 2) },
  });
  await send({ edit: 'a.js', content: source(10, 20) });
  await see(receipts).toHaveCount(1);
  await page.keyboard.press('Control+d');
  const boxes = review.getByRole('textbox', { name: 'Comment' });

  await review.locator('[data-line]', { hasText: 'const first = 1;' }).hover();
  await review.locator('[data-utility-button]:visible').click();
  await see(boxes).toBeFocused();
  await page.keyboard.type('Why not this?');
  await review.locator('[data-line]', { hasText: '// Limits from 10' }).hover();
  await review.locator('[data-utility-button]:visible').hover();
  await page.mouse.down();
  await review.locator('[data-line]', { hasText: 'const first = 10;' }).hover();
  await page.mouse.up();
  await see(boxes).toHaveCount(2);
  await see(review.locator('textarea:focus')).toHaveValue('');
  await page.keyboard.type('Both');
  await button('Comment').last().click();
  await see(boxes).toHaveCount(3);
  await see(boxes.last()).toBeFocused();
  await page.keyboard.type('Too high');
  await page.keyboard.press('Enter');
  await see(message).toBeFocused();
  await page.keyboard.type('Two things.');
  await page.keyboard.press('Enter');

  await see(receipts).toHaveCount(2);
  const [latest] = await server.client.log();
  expect(latest.message).toBe(
    'Two things.\n\na.js:2 (before the change)\n> const first = 1;\nWhy not this?\n\na.js:1-2\n> // Limits from 10\n> const first = 10;\nBoth\n\na.js:23\n> const last = 20;\nToo high',
  );
  await see(boxes).toHaveCount(0);
});

test('an image shows before and after, a secret file shows nothing, and a long list can be filtered', async () => {
  const { send, button, review } = await openScreen({
    files: { 'a.png': PIXEL_PNG, '.env': 'API_KEY=first-secret-value\n' },
  });
  await send({
    shell: 'echo >> a.png; sed -i s/first/second/ .env; for n in $(seq 200); do echo $n > file$n.txt; done',
  });
  await button('Review').click();
  await see(review.getByRole('region', { name: 'a.png' }).getByText('1 × 1')).toHaveCount(2);
  await see(review.getByRole('region', { name: '.env' })).toContainText('may hold secrets');
  expect(await review.getByRole('region').count()).toBeLessThan(30);

  await review.getByRole('textbox', { name: 'Filter files' }).fill('file177');
  await see(review.getByRole('region').locator('[data-line]')).toHaveText(['177']);
});
