import { expect, test } from 'vitest';
import { findRenames } from '../../src/history/renames.ts';
import { tempFolder } from '../support/tree.ts';
import { numbered } from '../undo/turns.ts';
import { turn } from './support.ts';

const FILES = {
  'old/a': numbered(20),
  'old/one/same': 'same',
  'old/two/same': 'same',
  'old/empty': '',
  lone: 'alpha\nbeta\ngamma\ndelta\n',
  nothing: '',
};
const carried = (folder, names = ['a', 'empty', 'one/same', 'two/same']) =>
  names.map((name) => `old/${name} > ${folder}/${name} with ${folder}`);

test.each([
  ['mv lone other', ['lone > other']],
  ['cp lone other; rm lone', ['lone > other']],
  ['mv lone other; sed -i s/beta/b/ other', ['lone > other']],
  ['mv nothing other', ['nothing > other']],
  ['mv old new', carried('new')],
  ['mkdir lib; mv old lib', carried('lib/old')],
  ['cp -r old new; rm -r old', carried('new')],
  [
    'mv old new; echo rewritten > new/a; rm new/empty; touch new/more',
    carried('new', ['a', 'one/same', 'two/same']),
  ],
  ['mv old/one old/three', ['old/one/same > old/three/same with old/three']],
  ['mkdir new; mv old/a new', ['old/a > new/a']],
  // The new file or folder is likely to get the inode of the old one.
  ['rm lone; echo unrelated > other', []],
  ['rm nothing; touch -d 2001-01-01 other', []],
  ['rm -r old; mkdir new; echo unrelated > new/a', []],
  ['cp lone other', []],
  ['mv lone other; echo new > lone', []],
])('the renames in `%s`', async (script, expected) => {
  const { ws, before, after } = await turn(tempFolder(FILES), script);
  const read = async (file) => Buffer.concat(await Array.fromAsync(ws.readContent(file)));
  const renames = await findRenames(await ws.diff(before, after), read);
  const told = renames.map(({ from, to, folder }) => `${from} > ${to}${folder ? ` with ${folder}` : ''}`);
  expect(told.sort()).toEqual(expected);
});
