import type { Receipt } from '../../contract/receipt.ts';
import type { Task, TaskMerge } from '../../contract/task.ts';
import { ChimeraError } from '../../platform/errors.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { firstFew } from '../../platform/text/clip.ts';
import type { RunningTurn } from '../../runtime/app.ts';
import { listedTone } from '../../turns/report/receipt.ts';
import { counted } from '../../turns/report/section.ts';
import { EXIT, exitCodeOf } from '../exit-code.ts';
import { type AgentFlags, type Flags, turnOptions, turnSetup } from '../flags.ts';
import { canAsk, followTurn } from '../follow.ts';
import { err, out, printJson, printLongJson } from '../output.ts';
import { printReceipt } from '../render/receipt.ts';
import { TONES } from '../render/sections.ts';
import { type Column, tableRow } from '../render/table.ts';
import { progressPrinter, Transcript } from '../render/transcript.ts';
import { type Context, withApp } from '../with-app.ts';

const NAMED_PATHS = 5;

const somePaths = (paths: string[]) => oneLine(firstFew(paths, NAMED_PATHS));

export const list = (flags: Flags & { all?: boolean }) =>
  withApp(flags, async ({ app, workspace }) => {
    const tasks = await (await app.tasks()).list({ all: flags.all });
    if (flags.json) await printLongJson(tasks);
    else if (tasks.length === 0)
      err.line(oneLine(`No tasks in ${workspace}. Start one: chimera run --task NAME MESSAGE`));
    else printTasks(tasks);
    return EXIT.done;
  });

const holds = (task: Task) =>
  [work(task), task.other_git && 'a stash entry or a new repository'].filter(Boolean).join(', ') ||
  'no changes';

function work({ unapplied, files, added, removed, refs, applied_turn }: Task) {
  if (!unapplied) return applied_turn && 'applied';
  const lines = added === null ? '' : ` +${added} -${removed}`;
  const parts = [files > 0 && counted(files, 'file') + lines, refs.length > 0 && 'commits'].filter(Boolean);
  return parts.join(', ') || 'ignored files';
}

function printTasks(tasks: Task[]) {
  const widest = (text: (task: Task) => string) => Math.max(...tasks.map((task) => text(task).length));
  const widths = { name: widest(({ name }) => name), holds: widest(holds) };
  for (const task of tasks) {
    const { name, status, verdict, verdict_stale, provider, title, overlaps } = task;
    const tone = status === 'idle' && verdict ? listedTone(verdict, verdict_stale) : undefined;
    const state = status === 'waiting' ? 'needs you' : status === 'idle' ? (verdict ?? '') : status;
    const columns: Column[] = [
      [name.padEnd(widths.name), 'cyan'],
      [(provider ?? '').padEnd(8)],
      [state.padEnd(9), status === 'waiting' ? 'yellow' : tone && TONES[tone]],
      [holds(task).padEnd(widths.holds)],
    ];
    if (status === 'idle' && verdict_stale) columns.push(['[stale]', TONES.warn]);
    out.line(tableRow(out, columns, title ?? ''));
    for (const { port, url } of task.servers)
      out.line(`${' '.repeat(widths.name)}  port ${port} is at ${url}`);
    for (const other of overlaps)
      out.line(
        out.paint('dim', `${' '.repeat(widths.name)}  ${other.task} also changes ${somePaths(other.paths)}`),
      );
  }
}

export const create = (name: string, flags: Flags & { from?: string }) =>
  withApp(flags, async ({ app, signal }) => {
    const task = await (await app.tasks()).create({ name, from: flags.from }, { signal });
    if (flags.json) printJson(task);
    else out.line(oneLine(task.path!));
    return EXIT.done;
  });

export const path = (name: string, flags: Flags) =>
  withApp(flags, async ({ app }) => {
    const folder = await (await app.tasks()).path(name);
    if (flags.json) printJson({ path: folder });
    else out.line(oneLine(folder));
    return EXIT.done;
  });

export const mergeExitCode = (receipt: Receipt, signal: AbortSignal) =>
  receipt.error?.code.startsWith('apply_') ? EXIT.undoIncomplete : exitCodeOf(receipt, signal);

/** Shows a turn that merges, or resolves a merge, and gives its exit code. */
export async function showMerge({ app, signal }: Context, turn: RunningTurn, { json }: Flags) {
  const transcript = new Transcript(json ? err : out, { ownsTerminal: false });
  const receipt = await followTurn(app, turn, (event) => transcript.show(event));
  if (json) await printLongJson(receipt);
  else printReceipt(out, receipt);
  return mergeExitCode(receipt, signal);
}

const merge =
  (action: 'apply' | 'update') => (name: string, flags: Flags & { onConflict?: TaskMerge['on_conflict'] }) =>
    withApp(flags, async (context) => {
      const { app, cwd, signal } = context;
      const tasks = await app.tasks();
      const request = { ...turnOptions(flags), on_conflict: flags.onConflict };
      return showMerge(
        context,
        await tasks[action](tasks.find(name), request, { cwd, signal, onProgress: progressPrinter() }),
        flags,
      );
    });

export const apply = merge('apply');
export const update = merge('update');

export const resolve = (name: string, flags: AgentFlags) =>
  withApp(flags, async (context) => {
    const { app, cwd, signal } = context;
    const tasks = await app.tasks();
    const request = { ...turnSetup(flags), interactive: canAsk(), questions: canAsk() };
    const turn = await tasks.resolve(tasks.find(name), request, {
      cwd,
      signal,
      onProgress: progressPrinter(),
    });
    return showMerge(context, turn, flags);
  });

export const drop = (name: string, flags: Flags & { yes?: boolean }) =>
  withApp(flags, async ({ app, signal }) => {
    const tasks = await app.tasks();
    const task = tasks.find(name);
    await tasks.drop(task, { force: flags.yes }, { signal }).catch(async (error) => {
      if (error.code !== 'unapplied_work' || !canAsk()) throw error;
      const { paths } = await tasks.get(name);
      err.line(oneLine(error.message) + (paths.length > 0 ? ` It changes ${somePaths(paths)}` : ''));
      if (await (await import('../ask.ts')).confirm('Drop it?', signal))
        return tasks.drop(task, { force: true }, { signal });
      throw new ChimeraError('cancelled', {
        code: 'cancelled',
        message: 'Nothing was dropped.',
        fix: `To apply it: chimera task apply ${name}`,
      });
    });
    if (flags.json) printJson({ name, dropped: true });
    else out.line(`Dropped task ${name}. To take that back, within 30 days: chimera task restore ${name}`);
    return EXIT.done;
  });

export const restore = (name: string, flags: Flags) =>
  withApp(flags, async ({ app, signal }) => {
    const task = await (await app.tasks()).restore(name, undefined, { signal });
    if (flags.json) printJson(task);
    else printTasks([task]);
    return EXIT.done;
  });
