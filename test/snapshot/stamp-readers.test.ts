import { lstatSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { lstatReader, statxReader } from '../../src/snapshots/scan/stamp-readers.ts';
import { tempFolder } from '../support/tree.ts';
import { sh } from './support.ts';

const stamp = (found) => found && ['ctimeMs', 'mtimeMs', 'size', 'ino', 'mode'].map((field) => found[field]);

test.each([lstatReader, statxReader])('%o gives the stamps that a scan records', (open) => {
  const root = tempFolder({ 'é/ü ñ': 'x', top: '' });
  const outside = tempFolder({ HEAD: 'ref' });
  sh(
    root,
    'ln -s é link; mkfifo pipe; truncate -s 5G top; chmod 4711 top; touch -d "1960-01-01 00:00:00.25" é/*',
  );
  const folders = {
    '': ['top', 'link', 'pipe', 'é', 'missing'],
    é: ['é/ü ñ'],
    gone: ['gone/top'],
    top: ['top/top'],
    [outside]: [`${outside}/HEAD`],
  };
  const paths = Object.entries(folders).flat(2);
  const bytes = Buffer.from(new SharedArrayBuffer(1024));
  bytes.write(paths.join('\0'));
  let end = -1;
  const next = () => [end + 1, (end = bytes.indexOf(0, end + 1))];
  using reader = open(bytes, root);
  for (const entries of Object.values(folders)) {
    reader.enter(...next());
    for (const path of entries) {
      const exists = !/missing|gone|top\/top/.test(path);
      expect([path, stamp(reader.read(...next()))]).toEqual([
        path,
        exists ? stamp(lstatSync(resolve(root, path))) : undefined,
      ]);
    }
  }
});
