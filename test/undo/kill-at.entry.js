// Preloaded into the CLI: kills it just before its KILL_AT-th write to the workspace or the journal.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { DatabaseSync } from 'node:sqlite';
import { countCalls, countSystemRenames } from '../support/kill-at-call.js';

const inWorkspace = (...args) => args.some((arg) => String(arg).startsWith(process.env.KILL_IN));
for (const name of ['renameSync', 'unlinkSync', 'rmdirSync', 'mkdirSync', 'chmodSync', 'symlinkSync'])
  countCalls(fs, name, inWorkspace);
countCalls(
  fs,
  'writeFileSync',
  (fd) => typeof fd === 'number' && inWorkspace(fs.readlinkSync(`/proc/self/fd/${fd}`)),
);
countCalls(DatabaseSync.prototype, 'prepare', (query) => /^(INSERT INTO|DELETE FROM) journals/.test(query));
countSystemRenames(inWorkspace);
syncBuiltinESMExports();
