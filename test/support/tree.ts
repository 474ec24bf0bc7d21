import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/** A new folder holding `files`; it goes when the test file ends. */
export function tempFolder(files = {}) {
  const folder = mkdtempSync(join(process.env.TEST_ROOT, 'dir-'));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export const readText = (folder, path) => readFileSync(join(folder, path), 'utf8');

export const git = (folder, ...args) =>
  execFileSync('git', args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' }).trim();

/** A new repository with `files` committed on main. */
export function tempRepository(files) {
  const folder = tempFolder(files);
  const script =
    'git init -qb main; git add -A; git -c maintenance.auto=false commit -q --allow-empty -m Start';
  execFileSync('sh', ['-ec', script], { cwd: folder, stdio: 'pipe' });
  return folder;
}

/** Every entry outside `.git` with its kind, mode and content. Names are read as bytes. */
export function describeTree(folder, prefix = '') {
  const tree = {};
  for (const name of readdirSync(folder, { encoding: 'buffer' })) {
    if (name.toString() === '.git') continue;
    const path = Buffer.concat([Buffer.from(folder), Buffer.from('/'), name]);
    const key = prefix + name.toString('latin1');
    const stat = lstatSync(path);
    const mode = (stat.mode & 0o7777).toString(8);
    if (stat.isSymbolicLink()) tree[key] = `link ${readlinkSync(path, 'latin1')}`;
    else if (stat.isDirectory())
      Object.assign(tree, { [key]: `folder ${mode}` }, describeTree(path, `${key}/`));
    else if (stat.isFile())
      tree[key] = `file ${mode} ${createHash('sha1').update(readFileSync(path)).digest('hex')}`;
    else tree[key] = `special ${mode}`;
  }
  return tree;
}

/** Also removes folders that a test made unreadable, and one that a process still writes to as it exits. */
export function removeTree(folder) {
  const remove = 'chmod -R u+rwX "$0" 2>/dev/null; rm -rf "$0"';
  execFileSync('sh', ['-c', `for try in 1 2 3 4 5; do ${remove} && exit; sleep 1; done; exit 1`, folder]);
}

/** A project whose one test fails until `a - b` in sum.js becomes `a + b`. */
export const failingProject = {
  'package.json': '{ "name": "sample", "type": "module", "scripts": { "test": "node --test" } }\n',
  '.gitignore': 'node_modules/\n.env\n',
  'sum.js': 'export const sum = (a, b) => a - b;\n',
  'sum.test.js': `import assert from 'node:assert';
import { test } from 'node:test';
import { sum } from './sum.js';

test('adds', () => assert.equal(sum(2, 3), 5));
`,
};
