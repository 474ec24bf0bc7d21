// Git holds no lock between the stages of a command. A merge that fails resets the files and then applies a stash of
// the uncommitted work, and if a file has changed in between, it drops that work. So a running git has to end first.
import { readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isInside } from '../../platform/paths.ts';
import { ifPresent, namesIn } from '../../platform/real-path.ts';

const REWRITES_FILES = /\0(am|checkout|cherry-pick|merge|pull|read-tree|rebase|reset|revert|stash|switch)\0/;
/** A git that takes longer is probably waiting for an editor, the network or a hook, which may be Chimera itself. */
const WAIT_FOR_EACH_MS = 3000;
const WAIT_IN_ALL_MS = 30_000;
/** Less than a git needs from its start to its first change. */
const CHECK_HOLDS_MS = 5;

/** The git commands that rewrite files in or around one folder. It finds none but on Linux. */
export class RunningGit {
  readonly #root: string;
  /** By process id: until when it is waited for. */
  readonly #deadlines = new Map<string, number>();
  #checkedAtMs = -Infinity;
  #waitedMs = 0;

  constructor(root: string) {
    this.#root = root;
  }

  isRunning(): boolean {
    const now = performance.now();
    if (now - this.#checkedAtMs < CHECK_HOLDS_MS || this.#waitedMs > WAIT_IN_ALL_MS) return false;
    const isFirst = this.#checkedAtMs === -Infinity;
    const awaited = namesIn('/proc').filter((pid) => {
      if (!/^\d+$/.test(pid) || (this.#deadlines.get(pid) ?? now) < now) return false;
      const isGit = this.#isGitHere(pid);
      // A new process may yet become git. Those that were there from the start are read only once.
      if (isGit ? !this.#deadlines.has(pid) : isFirst)
        this.#deadlines.set(pid, isGit ? now + WAIT_FOR_EACH_MS : 0);
      return isGit;
    });
    this.#checkedAtMs = awaited.length > 0 ? now - CHECK_HOLDS_MS : now;
    return awaited.length > 0;
  }

  async wait() {
    while (this.isRunning()) {
      const start = performance.now();
      await sleep(CHECK_HOLDS_MS);
      this.#waitedMs += performance.now() - start;
    }
  }

  #isGitHere(pid: string) {
    return !!ifPresent(() => {
      // Unlike the command line, the name can be read while the process hangs on a disk.
      if (readFileSync(`/proc/${pid}/comm`, 'latin1') !== 'git\n') return false;
      if (!REWRITES_FILES.test(readFileSync(`/proc/${pid}/cmdline`, 'latin1'))) return false;
      const folder = readlinkSync(`/proc/${pid}/cwd`);
      return isInside(this.#root, folder) || isInside(folder, this.#root);
    });
  }
}
