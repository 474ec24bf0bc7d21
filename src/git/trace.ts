// Reads what git writes for GIT_TRACE_REFS. The trace does not say which repository a line is about, so a change
// is known by its ref's name and new value.

export interface GitTrace {
  /** Whether git gave the ref this value. null is a deletion. */
  set(name: string, value: string | null): boolean;
  /** The ref came or went by a rename or copy, for which no value is printed. */
  renamed: Set<string>;
  /** Entries were dropped from these refs' reflogs. */
  expired: Set<string>;
  /** The names of the linked worktrees that were checked out for the first time. */
  newWorktrees: Set<string>;
  /** Since 2.46 git prints a switch of branches only as a transaction that begins, and has no end. */
  maySwitch: boolean;
}

/** After the time, and the place in git's source. */
const LINE = /^\d\d:\d\d:\d\d\.\d+ +\S+:\d+ +(.*)/;
const UPDATE = /^\d+: (\S+) (\w+) -> (\w+) \(F=0x(\w+)/;
const HAS_NEW_VALUE = 0x4;
const isNoId = (id: string) => /^0+$/.test(id);

export async function parseGitTrace(lines: AsyncIterable<string>): Promise<GitTrace> {
  const updates = new Set<string>();
  const trace: GitTrace = {
    set: (name, value) => updates.has(`${name} ${value}`),
    renamed: new Set(),
    expired: new Set(),
    newWorktrees: new Set(),
    maySwitch: false,
  };
  let [unfinished, store] = [0, ''];
  for await (const line of lines) {
    const text = LINE.exec(line)?.[1] ?? '';
    const [word, first = '', , second = ''] = text.split(' ', 4);
    const [, name, from = '', to = '', flags = '0'] = UPDATE.exec(text) ?? [];
    if (parseInt(flags, 16) & HAS_NEW_VALUE) {
      updates.add(`${name} ${isNoId(to) ? null : to}`);
      trace.maySwitch ||= name === 'HEAD' && text.includes('"checkout: ');
      // `git worktree add` ends with a reset there, which is the first to set ORIG_HEAD.
      const worktree = name === 'ORIG_HEAD' && isNoId(from) && /[\\/]worktrees[\\/]([^\\/]+)$/.exec(store);
      if (worktree) trace.newWorktrees.add(worktree[1]!);
    } else if (word === 'ref_store') store = text;
    else if (word === 'transaction_prepare:' && first === '0') unfinished++;
    else if (word === 'finish:') unfinished--;
    else if (word === 'create_symref:') trace.maySwitch ||= first === 'HEAD';
    else if (word === 'rename_ref:') trace.renamed.add(first).add(second);
    else if (word === 'copy_ref:') trace.renamed.add(second);
    else if (word === 'reflog_expire:') trace.expired.add(first.slice(0, -1));
    // Before 2.44, a list of names after `delete_refs {`.
    else if (word?.startsWith('refs/')) updates.add(`${word} null`);
  }
  trace.maySwitch ||= unfinished > 0;
  return trace;
}
