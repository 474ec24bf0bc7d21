// Preloaded into Chimera, which then takes this machine for a Mac. In place of `sandbox-exec`, bubblewrap applies the
// file rules of the profile, and lets no other sandbox start inside, as Seatbelt does not.
import childProcess from 'node:child_process';
import { statSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { promisify } from 'node:util';

const RULE = /^\((allow|deny) (file-read-data )?file-write\* \(subpath (".*")\)\)$/;

function mountsOf(profile) {
  const rules = profile.split('\n').flatMap((line) => {
    const [, verb, reads, quoted] = RULE.exec(line) ?? [];
    const stat = quoted && statSync(JSON.parse(quoted), { throwIfNoEntry: false });
    return stat ? { verb, reads, path: JSON.parse(quoted), isFolder: stat.isDirectory() } : [];
  });
  return [
    ...rules.flatMap(({ verb, reads, path, isFolder }) => {
      if (reads) return isFolder ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
      return [verb === 'allow' ? '--bind' : '--ro-bind', path, path];
    }),
    ...rules.flatMap(({ reads, path, isFolder }) => (reads && isFolder ? ['--remount-ro', path] : [])),
  ];
}

const { spawn } = childProcess;
childProcess.spawn = (program, args, options) => {
  if (program !== '/usr/bin/sandbox-exec') return spawn(program, args, options);
  const [, profile, ...argv] = args;
  const start = [
    '--die-with-parent',
    '--unshare-user',
    '--disable-userns',
    '--ro-bind',
    '/',
    '/',
    '--dev',
    '/dev',
    '--bind',
    '/proc',
    '/proc',
  ];
  // A fault that only a real Mac would show.
  const fault = process.env.BREAK_IN_SANDBOX ? ['--ro-bind', '/dev/null', process.env.BREAK_IN_SANDBOX] : [];
  return spawn('/usr/bin/bwrap', [...start, ...mountsOf(profile), ...fault, '--', ...argv], {
    ...options,
    env: { ...options.env, NODE_OPTIONS: '' },
  });
};
const { execFile } = childProcess;
childProcess.execFile = (program, args, ...rest) => {
  if (program !== '/bin/cp') return execFile(program, args, ...rest);
  console.error(`cp ${args[0]}`);
  return execFile(program, [args[0].replace('c', ''), ...args.slice(1)], ...rest);
};
childProcess.execFile[promisify.custom] = (program, ...rest) =>
  program === '/bin/cp'
    ? promisify((...all) => childProcess.execFile(...all))(program, ...rest)
    : execFile[promisify.custom](program, ...rest);
syncBuiltinESMExports();
Object.defineProperty(process, 'platform', { value: 'darwin' });
