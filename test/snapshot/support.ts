import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach } from 'vitest';
import { storeFolder } from '../../src/snapshots/store.ts';
import { openSnapshots, Snapshots } from '../../src/snapshots/snapshots.ts';

beforeEach(() => {
  process.env.CHIMERA_HOME = mkdtempSync(join(process.env.TEST_ROOT, 'home-'));
});

export const sh = (cwd, script) =>
  execFileSync('bash', ['-ec', script], { cwd, encoding: 'utf8', stdio: 'pipe' });

export const snapshot = (root, limits = {}, options = {}) =>
  openSnapshots(root).snapshot({ limits, ...options });

/** Snapshots around `work`, a shell script or a function. */
export async function turn(root, work, limits = {}) {
  const ws = openSnapshots(root);
  const before = await snapshot(root, limits);
  await (typeof work === 'string' ? sh(root, work) : work());
  const after = await snapshot(root, limits, { afterTurn: true });
  const changes = await ws.compare(before.id, after.id);
  return {
    ws,
    before: before.id,
    after: after.id,
    uncovered: after.uncovered,
    changes,
    kinds: kindsOf(changes),
  };
}

/** By this process, so far. */
export const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync('/proc/self/io', 'utf8'))[1]);

export const kindsOf = (changes) => Object.fromEntries(changes.map(({ path, kind }) => [path, kind]));

export async function copyOf(ws, id) {
  const folder = mkdtempSync(join(process.env.TEST_ROOT, 'copy-'));
  await ws.writeOut(id, folder);
  return folder;
}

export function storeFiles(root, kind) {
  const folder = join(storeFolder(root), kind);
  return readdirSync(folder).map((name) => join(folder, name));
}

/** Enough entries for a snapshot to go by its stat cache. */
export const manyFiles = (count = 600) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`many/${n % 7}/${n % 5}/${n}.txt`, `file ${n}\n`]),
  );

export const CHILD = join(import.meta.dirname, 'child.entry.ts');

/** Runs the steps of child.entry.ts in a process of its own. */
export function inChild(root, steps, { prefix = [], env = {} } = {}) {
  const [program, ...args] = [...prefix, process.execPath, CHILD, root, JSON.stringify(steps)];
  const { stdout, stderr, signal } = spawnSync(program, args, {
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });
  if (!stdout && !signal) throw new Error(stderr);
  return { killed: signal === 'SIGKILL', results: stdout ? JSON.parse(stdout) : [] };
}

/** Reads a copy of `original` into its store, with nothing cached from earlier snapshots. */
export const openCopySnapshots = (original, folder, storeName?) =>
  new Snapshots(folder, storeFolder(original, storeName), original);
