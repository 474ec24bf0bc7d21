// Preloaded into the CLI: kills it just before its KILL_AT-th step that changes a task or the workspace.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { StatementSync } from 'node:sqlite';
import { countCalls, countSystemRenames } from '../support/kill-at-call.js';

const counts = (path) =>
  String(path).startsWith(process.env.KILL_IN) || /\/(tasks|spare-copies)\//.test(path);
const isStep = (from, to) => [from, to].some(counts) && !String(to).endsWith('/head');
countCalls(fs, 'renameSync', isStep);
countSystemRenames(isStep);
countCalls(fs, 'mkdirSync', (path) => /\/spare-copies\/.*\/node_modules$/.test(path));
countCalls(StatementSync.prototype, 'run', function () {
  return /^(INSERT INTO|UPDATE|DELETE FROM) (checkouts|task_syncs|journals|pins SET)/.test(this.sourceSQL);
});
syncBuiltinESMExports();
