// Git holds no lock between the stages of a command. A merge that fails resets the files and then applies a stash of
// the uncommitted work, and if a file has changed in between, it drops that work. So a running git has to end first.
import { readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isInside } from '../../platform/paths.ts';
import { processIds } from '../../platform/processes/table.ts';
import { ifPresent } from '../../platform/real-path.ts';

/** Any argument counts, since a wrong match costs only a wait. */
const HAS_STAGES = /\0(am|checkout|cherry-pick|merge|pull|read-tree|rebase|reset|revert|stash|switch)\0/;
/** A git that takes longer is probably waiting for an editor, the network or a hook, which may be Chimera itself. */
const WAIT_FOR_EACH_MS = 3000;
const WAIT_IN_ALL_MS = 30_000;
/** A merge starts two more programs before its files are reset, which takes longer than this. */
const CHECK_HOLDS_MS = 5;
/** Among many new processes a check is slow, and holds this many times as long as it took. */
const HOLDS_PER_COST = 4;

/** The git commands of several stages that run in or around one folder. Only Linux tells, of the user's own. */
export class RunningGit {
  readonly #root: string;
  /** The ids of processes that are not looked at again. */
  readonly #ignored = new Set<string>();
  readonly #firstSeenMs = new Map<string, number>();
  #nextCheckMs: number | undefined;
  #waitedMs = 0;

  constructor(root: string) {
    this.#root = root;
  }

  /** Whether there is one that is still worth waiting for. */
  shouldWait(): boolean {
    const start = performance.now();
    if (start < (this.#nextCheckMs ?? 0) || this.#waitedMs > WAIT_IN_ALL_MS) return false;
    const isFirst = this.#nextCheckMs === undefined;
    const awaited = processIds().filter(
      (pid) => !this.#ignored.has(pid) && ifPresent(() => this.#isAwaited(pid, isFirst)),
    );
    const end = performance.now();
    const holdsMs = Math.max(CHECK_HOLDS_MS, isFirst ? 0 : (end - start) * HOLDS_PER_COST);
    this.#nextCheckMs = awaited.length > 0 ? end : end + holdsMs;
    return awaited.length > 0;
  }

  async wait() {
    for (let start = performance.now(); this.shouldWait(); start = performance.now()) {
      await sleep(CHECK_HOLDS_MS);
      this.#waitedMs += performance.now() - start;
    }
  }

  #isAwaited(pid: string, isFirstCheck: boolean) {
    // Unlike the command line, the name can be read while the process hangs on a disk.
    const name = readFileSync(`/proc/${pid}/comm`, 'latin1').trimEnd();
    if (name !== 'git') {
      // A shell or a new process may yet become git.
      if (isFirstCheck && !name.endsWith('sh')) this.#ignored.add(pid);
      return false;
    }
    if (!HAS_STAGES.test(readFileSync(`/proc/${pid}/cmdline`, 'latin1'))) return false;
    const folder = readlinkSync(`/proc/${pid}/cwd`);
    if (!isInside(this.#root, folder) && !isInside(folder, this.#root)) return false;
    if (!this.#firstSeenMs.has(pid)) this.#firstSeenMs.set(pid, performance.now());
    return performance.now() - this.#firstSeenMs.get(pid)! < WAIT_FOR_EACH_MS;
  }
}
