// `child.entry.ts ROOT STEPS` prints each step's result. KILL_AT=N kills it before its Nth write of any kind.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { enableCompileCache, syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { DatabaseSync, StatementSync } from 'node:sqlite';

enableCompileCache(join(process.env.TEST_ROOT, 'compiled'));

let writes = 0;
function countCalls(owner, name, isWrite = () => true) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (isWrite(...args) && ++writes === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL');
    return original.apply(this, args);
  };
}

const [root, steps] = process.argv.slice(2);
const { openSnapshots } = await import('../../src/snapshots/snapshots.ts');
const { collectGarbage } = await import('../../src/snapshots/gc/gc.ts');
const ws = openSnapshots(root);

for (const name of ['writeFileSync', 'appendFileSync', 'fsync', 'linkSync', 'renameSync', 'rmSync'])
  countCalls(fs, name);
syncBuiltinESMExports();
countCalls(DatabaseSync.prototype, 'exec', (sql) => sql === 'COMMIT');
const { run } = StatementSync.prototype;
const seen = new WeakSet();
StatementSync.prototype.run = function (...args) {
  if (!seen.has(this) && seen.add(this) && ++writes === Number(process.env.KILL_AT))
    process.kill(process.pid, 'SIGKILL');
  return run.apply(this, args);
};

const ids = [];
const actions = {
  async snapshot(options) {
    const taken = await ws.snapshot({ limits: {}, ...options });
    ids.push(taken.id);
    return taken;
  },
  sh: (script) => execFileSync('bash', ['-ec', script], { cwd: root, encoding: 'utf8' }),
  compare: () => ws.compare(ids.at(-2), ids.at(-1)),
  pin: (name) => ws.pin(name, [ids.at(-1)]),
  writeOut: (folder) => ws.writeOut(ids.at(-1), folder),
  gc: collectGarbage,
};

const results = [];
for (const step of JSON.parse(steps)) {
  const [[name, input]] = Object.entries(step);
  results.push(
    await (async () => actions[name](input))().catch((error) => ({ error: error.info ?? error.stack })),
  );
}
console.log(JSON.stringify(results));
