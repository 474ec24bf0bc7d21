// What a turn costs the work inside it: the wait for its start, the writes of an install, and a pack that git touches.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, globSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { writeFiles } from '../../test/support/tree.ts';
import { chimera, exec, execArgs } from '../commands.ts';
import { median, ratioRow, type Row, sideBySide, timeMs } from '../measure.ts';
import { benchTree, git, runIn } from '../trees.ts';

const PACK_BYTES = 3e9;
const BLOB_BYTES = 16e6;
const TEST_FILES = 40;

const PRINT_TIME = 'date +clock:%s%3N';
const printedTimes = (output: string) => Array.from(output.matchAll(/clock:(\d+)/g), ([, ms]) => Number(ms));

async function* firstStart(scratch: string) {
  const untilStart = (tree: string) => () => {
    const home = mkdtempSync(join(scratch, 'home-'));
    execFileSync('sync');
    const start = Date.now();
    const [started] = printedTimes(chimera(tree, execArgs(['sh', '-c', PRINT_TIME]), { home }));
    rmSync(home, { recursive: true });
    return started - start;
  };
  const empty = mkdtempSync(join(scratch, 'empty-'));
  git(empty, ['init', '-q']);
  const [large, none] = await sideBySide(5, untilStart(benchTree('LARGE')), untilStart(empty));
  yield ratioRow(
    'P13',
    "From `chimera exec` to the executor's start, LARGE, empty store",
    large,
    'an empty project',
    none,
    1.5,
  );
}

async function* installAndTest(scratch: string) {
  const project = mkdtempSync(join(scratch, 'project-'));
  for (const name of ['package.json', 'package-lock.json'])
    copyFileSync(join(benchTree('JS'), name), join(project, name));
  const test = (number: number) => `const { createElement } = require('react');
    const { renderToString } = require('react-dom/server');
    test('renders', () => expect(renderToString(createElement('p', null, ${number}))).toContain('${number}'));`;
  const tests = Array.from({ length: TEST_FILES }, (_, number) => [`src/${number}.test.js`, test(number)]);
  writeFiles(project, { ...Object.fromEntries(tests), '.gitignore': 'node_modules/\n' });
  git(project, ['init', '-q']);

  const install = 'npm ci --ignore-scripts --no-audit --no-fund --loglevel=error';
  // Fills npm's cache, so that no timed run waits for the network.
  runIn(project, ['sh', '-ec', install]);
  const work = [
    'sh',
    '-ec',
    `${PRINT_TIME}; ${install} --offline; node_modules/.bin/jest --no-cache 2>&1; ${PRINT_TIME}`,
  ];
  const wholeTurns: number[] = [];
  const fromScratch = (run: () => string | Promise<string>) => async () => {
    rmSync(join(project, 'node_modules'), { recursive: true });
    exec(project, ['true']);
    execFileSync('sync');
    const [start, end] = printedTimes(await run());
    return end - start;
  };
  async function inTurn() {
    let output = '';
    wholeTurns.push(await timeMs(() => (output = chimera(project, execArgs(work)))));
    return output;
  }
  const [inside, outside] = await sideBySide(
    3,
    fromScratch(inTurn),
    fromScratch(() => String(runIn(project, work))),
  );
  yield ratioRow('P14', '`npm ci` and a test suite inside a turn', inside, 'outside', outside, 1.1);
  yield ratioRow(
    'P14',
    '`npm ci` and a test suite as a whole `chimera exec`, snapshots included',
    median(wholeTurns),
    'outside',
    outside,
    null,
  );
}

/** A repository with no files, whose one pack holds random blobs and `text`. */
async function repositoryWithPack(scratch: string, text: string) {
  const project = mkdtempSync(join(scratch, 'pack-'));
  git(project, ['init', '-q']);
  const importer = spawn(
    'git',
    ['-c', 'pack.compression=0', '-c', 'fastimport.unpackLimit=0', 'fast-import', '--quiet', '--depth=0'],
    {
      cwd: project,
      stdio: ['pipe', 'ignore', 'inherit'],
    },
  );
  function* blobs() {
    yield `blob\ndata ${text.length}\n${text}`;
    for (let written = 0; written < PACK_BYTES; written += BLOB_BYTES)
      yield* [`blob\ndata ${BLOB_BYTES}\n`, randomBytes(BLOB_BYTES)];
  }
  await Promise.all([pipeline(blobs, importer.stdin), once(importer, 'close')]);
  return { project, pack: globSync(join(project, '.git/objects/pack/*.pack'))[0] };
}

async function* touchedPack(scratch: string) {
  const { project, pack } = await repositoryWithPack(scratch, 'packed\n');
  const adding = (text: string) =>
    timeMs(() => exec(project, ['sh', '-ec', `echo ${text} > file; git add file`]));
  const addingNew = () => adding(randomUUID());
  await addingNew();
  async function touching() {
    const before = statSync(pack).mtimeMs;
    const ms = await adding('packed');
    if (statSync(pack).mtimeMs === before) throw new Error('Git did not touch the pack.');
    return ms;
  }
  const [touched, next, untouched] = await sideBySide(7, touching, addingNew, () =>
    addingNew().then(addingNew),
  );
  const rival = 'one that touches none';
  yield ratioRow('P15', 'A turn in which `git add` touches a 3 GB pack', touched, rival, untouched, 1.2);
  yield ratioRow('P15', 'The turn after one that touched that pack', next, rival, untouched, 1.2);
}

export async function* measure(scratch: string): AsyncGenerator<Row> {
  for (const part of [firstStart, installAndTest, touchedPack]) yield* part(scratch);
}
