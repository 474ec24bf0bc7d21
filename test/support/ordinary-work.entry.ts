// Runs as the first process of its own namespaces. See `runOrdinaryWork`.
import { execFile, execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { CHECKOUT } from './cli.ts';
import { homeFiles, ROWS } from './ordinary-work.ts';
import { GIT_HOST, startStandIns } from './stand-ins.ts';
import { writeFiles } from './tree.ts';

const [folder, runs] = [process.argv[2], JSON.parse(process.argv[3])];
const hosted = join(folder, 'hosted');

// Java and ssh take the home folder from the list of users.
const home = join(folder, 'home');
writeFiles(folder, {
  hosts: `127.0.0.1 localhost packages.test ${GIT_HOST}\n`,
  passwd: `root:x:0:0::${home}:/bin/sh\nuser:x:1000:1000::${home}:/bin/sh\n`,
});
execFileSync(
  'sh',
  ['-ec', 'ip link set lo up; mount --bind hosts /etc/hosts; mount --bind passwd /etc/passwd'],
  { cwd: folder },
);
await startStandIns(hosted);

const PATH = [
  dirname(process.execPath),
  join(CHECKOUT, 'test/runners/node_modules/.bin'),
  '/usr/bin',
  '/bin',
  `${process.env.RUNNERS}/bin`,
].join(':');
const results = [];
for (const [index, { row, wrapper, limitMs = 90_000 }] of runs.entries()) {
  const { files = { README: '' }, before = '', work, meanwhile, after = '' } = ROWS[row];
  const cwd = join(home, 'project');
  execFileSync('rm', ['-rf', home]);
  const known_hosts = `${GIT_HOST} ${readFileSync(join(hosted, 'host-key.pub'))}`;
  writeFiles(home, { ...homeFiles(hosted), known_hosts });
  writeFiles(cwd, files);
  const env = {
    PATH,
    HOME: home,
    HOSTED: hosted,
    ROW: `row-${index}`,
    NO_COLOR: '1',
    NODE_OPTIONS: process.env.NODE_OPTIONS,
  };
  // Without this pnpm locks in /tmp, under the name of uid 0, which is the real root's.
  const outside = ['env', `XDG_RUNTIME_DIR=${folder}`, 'sh', '-c'];
  const run = (script, [program, ...args] = outside) =>
    new Promise((resolve) =>
      execFile(
        program,
        [...args, `set -e; ${script}`],
        { cwd, env, timeout: limitMs },
        (error, stdout, stderr) => resolve({ failed: !!error, output: stdout + stderr }),
      ).stdin.end(),
    );

  const steps = [await run(`git init -qb main; git add -A; git commit -qm Start; ${before}`)];
  let isOver = false;
  const inside = run(work, wrapper).finally(() => (isOver = true));
  if (meanwhile) {
    let reached;
    while ((reached = await run(meanwhile)).failed && !isOver) await setTimeout(250);
    steps.push(reached);
  }
  steps.push(await inside, await run(after));
  results.push({
    row,
    works: steps.every(({ failed }) => !failed),
    output: steps.map(({ output }) => output).join(''),
  });
}
process.stdout.write(JSON.stringify(results), () => process.exit());
