// Many files, and large ones.
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startMeasuredServer } from '../usage.ts';
import { type Case, commands, latestReceipt, NPM, PROSE, shellTurn } from './case.ts';

export const realTree: Case = async function* (root, copies) {
  for (let copy = 0; copy < copies; copy++) cpSync(NPM, join(root, `copy-${copy}`), { recursive: true });
  // Each copy has a test script, whose runner is not installed.
  yield ['first turn', await shellTurn(root, 'echo >> copy-0/index.js', '--no-verify')];
  yield ['next turn', await shellTurn(root, 'rm -r copy-0/lib', '--no-verify')];
  yield* commands(root, 'undo');
  await using server = await startMeasuredServer(root);
  yield ['API, file search', await server.usage('GET', 'files?search=index')];
};

export const manyChanges = (perFolder: number): Case =>
  async function* (root, count) {
    for (let file = 0; file < count; file++) {
      const folder = join(root, `part-${Math.floor(file / perFolder)}`);
      if (file % perFolder === 0) mkdirSync(folder);
      writeFileSync(join(folder, `${file}.txt`), `${file}\n${PROSE.repeat(10)}`);
    }
    yield ['the turn', await shellTurn(root, 'for file in */*; do echo more >> $file; done')];
    yield* commands(root, 'show', 'diff', 'undo', 'redo');
    const { turn_id } = latestReceipt(root);
    await using server = await startMeasuredServer(root);
    yield ['API, receipt', await server.usage('GET', `turns/${turn_id}`)];
    yield ["API, one file's diff", await server.usage('GET', `turns/${turn_id}/file-diff?path=part-0/0.txt`)];
  };

export const deletedPackages: Case = async function* (root, copies) {
  for (let copy = 0; copy < copies; copy++)
    cpSync(NPM, join(root, `node_modules/copy-${copy}`), { recursive: true });
  writeFileSync(join(root, '.gitignore'), 'node_modules\n');
  yield ['a turn that deletes it', await shellTurn(root, 'rm -r node_modules')];
  yield* commands(root, 'undo', 'redo');
};

export const largeFile: Case = async function* (root, megabytes) {
  for (let written = 0; written < megabytes; written += 10)
    writeFileSync(join(root, 'data.bin'), randomBytes(1e7), { flag: 'a' });
  yield ['a turn that appends to it', await shellTurn(root, 'echo more >> data.bin')];
  yield* commands(root, 'diff', 'undo');
  const { turn_id } = latestReceipt(root);
  await using server = await startMeasuredServer(root);
  yield ['API, its bytes', await server.usage('GET', `turns/${turn_id}/file?path=data.bin&side=before`)];
};
