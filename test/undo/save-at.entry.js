// Preloaded into the CLI: runs the shell command SAVE just after undo's last look at the file SAVE_AT.
// With KILL_AFTER_SAVE, the CLI dies when it next looks at a file that it has moved aside.
import { execSync } from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const O_PATH = 0o10000000;
const { SAVE, SAVE_AT, KILL_AFTER_SAVE } = process.env;
const { openSync, lstatSync } = fs;
// Undo holds the old file by such a descriptor while it replaces it.
fs.openSync = (file, flags, mode) => {
  if (String(file) === SAVE_AT && flags & O_PATH) execSync(SAVE, { stdio: 'ignore' });
  return openSync(file, flags, mode);
};
fs.lstatSync = (file, options) => {
  const isAside = KILL_AFTER_SAVE && String(file).includes('/.chimera-') && fs.existsSync(file);
  if (isAside && fs.readFileSync(file, 'utf8').includes('mine')) process.kill(process.pid, 'SIGKILL');
  return lstatSync(file, options);
};
syncBuiltinESMExports();
