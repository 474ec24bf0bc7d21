import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { shell } from '../undo/turns.ts';
import { tempFolder } from './tree.ts';

/** A small disk in a mount namespace of its own. */
export async function smallDisk(size) {
  const folder = tempFolder();
  const script = `mount -t tmpfs -o size=${size} none ${folder} && echo mounted && cat`;
  const holder = spawn('unshare', ['--user', '--map-root-user', '--mount', 'sh', '-c', script]);
  onTestFinished(() => holder.stdin.end());
  await once(holder.stdout, 'data');
  const prefix = ['nsenter', `--target=${holder.pid}`, '--user', '--mount', '--preserve-credentials'];
  const run = (command) => shell(folder, `${prefix.join(' ')} sh -c 'cd ${folder}; ${command}'`);
  return { folder, prefix, run };
}
