// Preloaded into the CLI: kills it just before the KILL_AT-th step of an upgrade that changes a file.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { DatabaseSync } from 'node:sqlite';
import { countCalls } from '../support/kill-at-call.js';

countCalls(DatabaseSync.prototype, 'exec', (query) =>
  /CREATE TABLE|DROP TABLE|user_version =|^COMMIT/.test(query),
);
countCalls(DatabaseSync.prototype, 'prepare', (query) => query.startsWith('VACUUM'));
countCalls(fs, 'renameSync', () => true);
countCalls(fs, 'rmSync', (file) => /\.db(-wal)?$/.test(file));
syncBuiltinESMExports();
