// Projects as they are after years of work.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { git } from '../trees.ts';
import { commandUsage, startMeasuredServer } from '../usage.ts';
import {
  type Case,
  commands,
  latestReceipt,
  makeRepository,
  NPM,
  PROSE,
  shellTurn,
  writeFile,
} from './case.ts';

const COMMITS_PER_PACK = 20;
const REFS_PER_PACK = 10;
/** Of the history, the share that no gc has packed yet. */
const LOOSE_SHARE = 0.2;

/** A stream for `git fast-import`: what one fetch would bring. */
function fetched(round: number) {
  const data = (text: string) => `data ${text.length}\n${text}\n`;
  return Array.from({ length: COMMITS_PER_PACK }, (_, index) => {
    const number = round * COMMITS_PER_PACK + index;
    const ref = `refs/${['heads/topic', 'tags/v', 'remotes/origin/topic'][number % 3]}-${number}`;
    return [
      `commit refs/heads/main\ncommitter Bench <bench@example.com> ${1.5e9 + number * 3e4} +0000\n`,
      data(`Change ${number}`),
      index === 0 ? 'from refs/heads/main^0\n' : '',
      `M 644 inline src/part-${number % 20}/${number % 400}.txt\n`,
      data(`${number}\n${PROSE.repeat(20)}`),
      index < REFS_PER_PACK ? `reset ${ref}\nfrom refs/heads/main\n\n` : '',
    ].join('');
  }).join('');
}

export const oldRepository: Case = async function* (root, packs) {
  makeRepository(root);
  for (let round = 0; round < packs * (1 + LOOSE_SHARE); round++) {
    const unpackLimit = `fastimport.unpackLimit=${round < packs ? 0 : 1e6}`;
    execFileSync('git', ['-c', unpackLimit, 'fast-import', '--quiet'], { cwd: root, input: fetched(round) });
  }
  git(root, ['reset', '-q', '--hard']);
  const edit = 'echo more >> src/part-0/0.txt';
  yield ['first turn', await shellTurn(root, edit)];
  yield ['next turn', await shellTurn(root, edit)];
  yield ['a turn that commits', await shellTurn(root, `${edit} && git commit -qam More`)];
  yield ['`undo` of that', await commandUsage(root, ['undo'])];
  await shellTurn(root, 'echo more >> src/part-1/1.txt');
  yield* commands(root, 'commit -y -m More', 'task create one', 'task list');
  yield ['a turn that runs `git gc`', await shellTurn(root, `${edit} && git gc -q`)];
  yield ['`undo` of the gc', await commandUsage(root, ['undo'])];
};

const MODULES_PER_PACKAGE = 20;

/** Each package depends on up to three earlier ones, so nothing depends on the last. */
export const monorepo: Case = async function* (root, count) {
  const json = (path: string, value: object) => writeFile(root, path, JSON.stringify(value, null, 2));
  json('package.json', { private: true, workspaces: ['packages/*'] });
  writeFile(root, '.gitignore', 'node_modules\n');
  mkdirSync(join(root, 'node_modules'));
  for (let number = 0; number < count; number++) {
    const [name, folder] = [`part-${number}`, `packages/part-${number}`];
    const needs = [...new Set([number - 1, number >> 1, number >> 3])]
      .filter((other) => other >= 0 && other < number)
      .map((other) => `part-${other}`);
    const dependencies = Object.fromEntries(needs.map((other) => [other, '*']));
    json(`${folder}/package.json`, {
      name,
      version: '1.0.0',
      scripts: { test: 'node --test' },
      dependencies,
    });
    const modules = Array.from({ length: MODULES_PER_PACKAGE }, (_, index) => `./src/step-${index}.js`);
    for (const path of modules)
      writeFile(root, `${folder}/${path}`, `// ${PROSE}exports.name = '${name}';\n`);
    const requires = [...needs, ...modules].map((other) => `require('${other}');\n`);
    writeFile(root, `${folder}/index.js`, requires.join(''));
    writeFile(root, `${folder}/index.test.js`, "require('node:test')('loads', () => void require('.'));\n");
    symlinkSync(`../${folder}`, join(root, 'node_modules', name));
  }
  makeRepository(root);
  const edit = `echo 'exports.more = 1;' >> packages/part-${count - 1}/src/step-0.js`;
  for (const work of ['first turn, with its verdict', 'next turn, with its verdict']) {
    yield [work, await shellTurn(root, edit)];
    const { state } = latestReceipt(root).verdict;
    if (state !== 'passed') throw new Error(`The verdict is "${state}".`);
  }
  yield* commands(root, 'undo');
};

/** Each task has had a turn, in a project of about 100 files. */
export const manyTasks: Case = async function* (root, count) {
  cpSync(join(NPM, 'lib'), join(root, 'lib'), { recursive: true });
  makeRepository(root);
  for (let task = 0; task < count; task++)
    await shellTurn(root, `echo ${task} > lib/task-${task}.js`, '--task', `task-${task}`);
  yield* commands(
    root,
    'task create more',
    'task list',
    'status',
    'log',
    'task apply task-0',
    'gc',
    'doctor',
  );
  await using server = await startMeasuredServer(root);
  yield ['API, list tasks', await server.usage('GET', 'tasks')];
  yield ['API, list them again', await server.usage('GET', 'tasks')];
  yield ['API, one task', await server.usage('GET', 'tasks/task-1')];
};
