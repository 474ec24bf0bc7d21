import { spawn } from 'node:child_process';
import { dirname, join } from 'node:path';

export const CHECKOUT = join(import.meta.dirname, '../..');
export const LAUNCHER = join(CHECKOUT, 'bin/chimera.js');

/** No agent is on it. */
export const BARE_PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;

/** A command prefix: uid 1000 with no capabilities, owning the caller's files, so that permission bits bind. */
export const AS_NORMAL_USER = ['unshare', '--user', '--map-user=1000', '--map-group=1000'];

const TAKE_LISTENER = `import ctypes, os, platform, struct, sys
libc, allow_all = ctypes.CDLL(None), ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
seccomp = 317 if platform.machine() == 'x86_64' else 277
os.set_inheritable(libc.syscall(seccomp, 1, 8, struct.pack('HP', 1, ctypes.addressof(allow_all))), True)
os.execvp(sys.argv[1], sys.argv[1:])`;

/** A command prefix that takes the process tree's one seccomp listener, so that the sandbox works and the write log does not. */
export const WITHOUT_WRITE_LOG = ['/usr/bin/python3', '-c', TAKE_LISTENER];

/** Starts the built CLI. `prefix` wraps the command; `env` adds to the test's environment. */
export function startChimera(args, { cwd, env, input, prefix = [] } = {}) {
  const [program, ...rest] = [...prefix, process.execPath, LAUNCHER, ...args];
  const added = env?.NODE_OPTIONS && {
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} ${env.NODE_OPTIONS}`,
  };
  const child = spawn(program, rest, {
    cwd: cwd ?? process.env.TEST_ROOT,
    env: { ...process.env, ...env, ...added },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {}).end(input);
  const finished = new Promise((resolve) =>
    child.on('close', (code, signal) => resolve({ code, signal, ...output })),
  );
  return { child, output, finished };
}

export const chimera = (args, options) => startChimera(args, options).finished;

/** Runs a command with `--json` and adds the parsed document to the result. */
export async function chimeraJson([command, ...args], options) {
  const result = await chimera([command, '--json', ...args], options);
  try {
    return { ...result, json: JSON.parse(result.stdout) };
  } catch (cause) {
    throw new Error(`No JSON on stdout (exit ${result.code}):\n${result.stdout}\n${result.stderr}`, {
      cause,
    });
  }
}
