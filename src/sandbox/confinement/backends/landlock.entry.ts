// Restricts itself with Landlock, and then becomes the program. Its request comes on descriptor 3.
import { closeSync, constants, fstatSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { constants as system } from 'node:os';
import { ifPresent } from '../../../platform/real-path.ts';
import { checked, fixedBuffer, koffi, lastError, libc } from '../../../platform/libc.ts';

export interface LandlockRequest {
  argv: string[];
  read: string[];
  write: string[];
  /** Where the host's Unix sockets stay within reach. */
  connect: string[];
  /** Seccomp programs, in base 64. */
  filters: string[];
  /** One more, for a Landlock that does not guard a file's length. */
  truncateFilter?: string;
  nodeOptions?: string;
}

const syscall = libc.func('long syscall(long, long, long, long, long)');
const prctl = libc.func('int prctl(int, ulong, ulong, ulong, ulong)');
const [CREATE_RULESET, ADD_RULE, RESTRICT_SELF] = [444, 445, 446];
const O_PATH = 0o10000000;
const PATH_BENEATH = 1;

const [WRITE_FILE, READ_FILE, TRUNCATE, RESOLVE_UNIX] = [1 << 1, 1 << 2, 1 << 14, 1 << 16];
const MAKE_DEVICE = (1 << 6) | (1 << 11);
/** Bits 4 to 13: removing, making and moving names. */
const CHANGE_NAMES = 0x3ff0;
const SCOPE_SOCKETS_AND_SIGNALS = 3;
/** As under bubblewrap: CHOWN, DAC_OVERRIDE, FOWNER and SETFCAP. */
const ROOT_CAPABILITIES = [0, 1, 3, 31];

function restrict({ read, write, connect, truncateFilter }: LandlockRequest) {
  const version = checked('Landlock', syscall(CREATE_RULESET, 0, 0, 1, 0));
  // The first version forbids every move from one folder to another.
  if (version < 2) throw new Error('Landlock needs Linux 5.19 or later');
  const handled =
    WRITE_FILE | READ_FILE | CHANGE_NAMES | (version >= 3 ? TRUNCATE : 0) | (version >= 9 ? RESOLVE_UNIX : 0);
  const words = fixedBuffer(24);
  words.writeUInt32LE(handled);
  words.writeUInt32LE(version >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0, 16);
  const ruleset = checked('Landlock', syscall(CREATE_RULESET, koffi.address(words), 24, 0, 0));

  function allow(path: string, wanted: number) {
    const file = ifPresent(() => openSync(path, O_PATH | constants.O_NOFOLLOW));
    if (file === undefined) return;
    const stat = fstatSync(file);
    words.fill(0).writeUInt32LE(wanted & handled & (stat.isDirectory() ? ~MAKE_DEVICE : ~CHANGE_NAMES));
    words.writeInt32LE(file, 8);
    // A rule that the kernel refuses only allows less.
    if (!stat.isSymbolicLink()) syscall(ADD_RULE, ruleset, PATH_BENEATH, koffi.address(words), 0);
    closeSync(file);
  }
  for (const path of read) allow(path, READ_FILE);
  for (const path of write) allow(path, ~RESOLVE_UNIX);
  for (const path of connect) allow(path, RESOLVE_UNIX);
  // A program may open its own streams again, as `/dev/stdout`.
  for (const number of [0, 1, 2]) {
    const path = ifPresent(() => realpathSync(`/proc/self/fd/${number}`));
    if (path) allow(path, number === 0 ? READ_FILE : WRITE_FILE | TRUNCATE);
  }
  checked('Landlock', syscall(RESTRICT_SELF, ruleset, 0, 0, 0));
  closeSync(ruleset);
  if (!(handled & TRUNCATE) && truncateFilter) installFilter(Buffer.from(truncateFilter, 'base64'));
}

function installFilter(filter: Buffer) {
  const [PR_SET_SECCOMP, MODE_FILTER] = [22, 2];
  const program = fixedBuffer(16 + filter.length);
  program.writeUInt16LE(filter.length / 8);
  program.writeBigUInt64LE(koffi.address(program) + 16n, 8);
  filter.copy(program, 16);
  checked('seccomp', prctl(PR_SET_SECCOMP, MODE_FILTER, koffi.address(program), 0, 0));
  program.fill(0);
}

function become({ argv, nodeOptions }: LandlockRequest) {
  const [F_SETFD, SIG_DFL] = [2, 0];
  // Node closes its streams on exec, and ignores these two signals.
  for (const number of [0, 1, 2]) libc.func('int fcntl(int, int, long)')(number, F_SETFD, 0);
  for (const signal of [system.signals.SIGPIPE, system.signals.SIGXFSZ])
    libc.func('long signal(int, long)')(signal, SIG_DFL);
  if (nodeOptions === undefined) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = nodeOptions;
  libc.func('int execvp(const char *, const char **)')(argv[0], [...argv, null]);
  throw lastError(argv[0]!);
}

try {
  const [PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS] = [24, 38];
  const request: LandlockRequest = JSON.parse(readFileSync(3, 'utf8'));
  closeSync(3);
  checked('prctl', prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  for (let capability = 0; capability < 64; capability++)
    if (!ROOT_CAPABILITIES.includes(capability)) prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
  restrict(request);
  for (const filter of request.filters) installFilter(Buffer.from(filter, 'base64'));
  become(request);
} catch (error) {
  console.error((error as Error).message);
  process.exit(126);
}
