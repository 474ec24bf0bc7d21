import { expect, test } from 'vitest';
import { maskOf } from '../../src/sandbox/mask.ts';

test('a list that is masked once is masked again for a secret that is learned later', () => {
  const mask = maskOf(['first-Secret-123']);
  const changes = [{ path: 'first-Secret-123', renamed_to: 'second-Secret-456' }];
  mask.maskOnce(changes);
  expect(mask.json({ changes }).changes).toEqual([{ path: '[masked]', renamed_to: 'second-Secret-456' }]);
  expect(mask.json(changes)).toBe(mask.json(changes));
  mask.learn('API_TOKEN=second-Secret-456');
  expect(mask.json(changes)).toEqual([{ path: '[masked]', renamed_to: '[masked]' }]);
});
