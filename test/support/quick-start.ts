// Node from nodejs.org starts from a snapshot of its own set-up. A build without one, such as conda-forge's, takes twice
// as long to start, and the suite starts Node thousands of times. So it gets one.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inCache } from '../../scripts/steps.js';

const BUILDER = join(import.meta.dirname, 'quick-start.entry.cjs');

/** For `NODE_OPTIONS`. Any other Node refuses to start with it. */
export function quickStartOption() {
  if (process.config.variables.node_use_node_snapshot) return '';
  const build = hash(
    'sha256',
    `${process.execPath} ${statSync(process.execPath).ctimeMs} ${readFileSync(BUILDER)}`,
  );
  const snapshot = inCache(`node-snapshots/${build.slice(0, 16)}`);
  if (!existsSync(snapshot)) {
    const temporary = `${snapshot}.${process.pid}`;
    mkdirSync(dirname(snapshot), { recursive: true });
    execFileSync(process.execPath, ['--snapshot-blob', temporary, '--build-snapshot', BUILDER]);
    renameSync(temporary, snapshot);
  }
  return `--snapshot-blob=${JSON.stringify(snapshot)}`;
}
