import { parse } from 'jsonc-parser';
import type { Folder } from '../packages/snapshot-folder.ts';
import { table } from './parse.ts';
import type { Runner } from './runner.ts';
import { buildRoot } from './runner.ts';

const manifest = (folder: Folder) => folder.first('deno.json', 'deno.jsonc');
const settingsOf = (folder: Folder) => table(parse(folder.read(manifest(folder) ?? 'deno.json') ?? ''));
const hasTask = (folder: Folder, name: string) => name in table(settingsOf(folder), 'tasks');

export const deno: Runner = {
  manifest,
  checks(own) {
    // Members import each other without declaring it, so the whole workspace is checked.
    const root = buildRoot(own, (above) => settingsOf(above).workspace);
    return [...new Set([own, root])].flatMap((folder) => {
      const source = manifest(folder)!;
      if (hasTask(folder, 'test')) return [{ command: 'deno task test', folder, source }];
      // Beside a package.json, the tests are more often Node's.
      const isPlain = folder === root && !hasTask(own, 'test') && !folder.names.includes('package.json');
      return isPlain ? [{ command: 'deno test -A', folder, source }] : [];
    });
  },
};
