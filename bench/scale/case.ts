// What the cases of the scale suite share.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Store } from '../../src/store/store.ts';
import { turnsIn } from '../../src/turns/queries/find-turn.ts';
import { git } from '../trees.ts';
import { commandUsage, type Usage } from '../usage.ts';

export type Case = (root: string, size: number) => AsyncGenerator<[work: string, usage: Usage]>;

export const NPM = join(process.execPath, '../../lib/node_modules/npm');
export const PROSE =
  'The parser now reads the header first, and the tests for it pass. '.padEnd(99, 'x') + '\n';

export async function* commands(root: string, ...lines: string[]): ReturnType<Case> {
  for (const line of lines) yield [`\`${line}\``, await commandUsage(root, line.split(' '))];
}

export const shellTurn = (root: string, line: string, ...flags: string[]) =>
  commandUsage(root, ['exec', ...flags, '--', 'sh', '-c', line]);

export function latestReceipt(root: string) {
  const store = new Store();
  const [{ seq }] = turnsIn(store, root, { limit: 1 });
  const receipt = store.turns.receipt(seq);
  store.close();
  return receipt;
}

export function writeFile(root: string, path: string, content: string) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}

export function makeRepository(root: string) {
  git(root, ['init', '-q', '-b', 'main']);
  const config = { 'user.name': 'Bench', 'user.email': 'bench@example.com', 'gc.auto': '0' };
  for (const setting of Object.entries(config)) git(root, ['config', ...setting]);
  git(root, ['add', '-A']);
  git(root, ['commit', '-q', '--allow-empty', '-m', 'Start']);
}
