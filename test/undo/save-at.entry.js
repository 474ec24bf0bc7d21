// Preloaded into the CLI: runs the shell command SAVE just after undo's last look at the file SAVE_AT.
import { execSync } from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const O_PATH = 0o10000000;
const { SAVE, SAVE_AT } = process.env;
const { openSync } = fs;
// Undo holds the old file by such a descriptor while it replaces it.
fs.openSync = (file, flags, mode) => {
  if (String(file) === SAVE_AT && flags & O_PATH) execSync(SAVE, { stdio: 'ignore' });
  return openSync(file, flags, mode);
};
syncBuiltinESMExports();
