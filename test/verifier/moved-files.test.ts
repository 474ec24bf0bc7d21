import { expect, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { judgeTurn } from './turn.ts';

const project = { 'old/cli.js': 'process.exit(0);\n', 'test/a.test.js': 'check();\n' };

test('P16: an exit that only moved with its folder is not a new one, unlike one in a new file', async () => {
  const notices = async (change) =>
    (await judgeTurn(tempFolder(project), change, { verify: 'true' })).notices;
  expect(await notices('mv old new')).toEqual(['verifying']);
  expect(await notices('cp -r old new')).toEqual(['verifying', 'new_exits']);
});

test('P16: with the checks turned off, tampering is not looked for', async () => {
  const flagged = async (verify) =>
    (await judgeTurn(tempFolder(project), 'rm -r test', { verify })).tampering;
  expect(await flagged(false)).toEqual([]);
  expect(await flagged('true')).toMatchObject([{ path: 'test/a.test.js' }]);
});
