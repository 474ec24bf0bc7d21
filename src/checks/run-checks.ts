import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import type { CheckResult } from '../contract/verdict.ts';
import { errorMessage } from '../platform/errors.ts';
import { watchOpens } from '../platform/open-watch.ts';
import { joinSentences, sentence } from '../platform/sentence.ts';
import { type ChildPolicy, hostPath } from '../sandbox/policy.ts';
import { type ChildOptions, spawnChild } from '../sandbox/spawn.ts';
import type { Counts } from './counts.ts';
import type { ChosenChecks } from './pin.ts';
import { Report } from './report.ts';
import { TaskOutput } from './kept-output.ts';

export interface CheckRun extends Omit<CheckResult, 'before'> {
  folder: string;
  output: string;
  /** Why it abstained. */
  reason: string | null;
  /** What it had nothing of, where that is why it abstained. */
  lacks?: 'tests' | 'tool' | 'report';
  passedFiles: string[];
  counts: Counts | null;
  /** Those of the watched files that it opened. null where that is not known. */
  opened?: Set<string> | null;
}

const ENVIRONMENT = {
  CI: '1',
  // Python's cache goes by size and whole seconds, so it can hide a quick edit of the same length.
  PYTHONDONTWRITEBYTECODE: '1',
  // Behind any script, these two would replay a pass after a change to a file that a task reads and does not list.
  TURBO_FORCE: 'true',
  NX_SKIP_NX_CACHE: 'true',
};
const LONGEST_LINE = 16_000;

type Options = Pick<ChildOptions, 'env' | 'onLog'>;

/** Runs every check, also after one has failed. They share one time limit. */
export async function runChecks(
  checks: ChosenChecks,
  policy: ChildPolicy,
  {
    seconds,
    signal,
    watched = [],
    ...options
  }: { seconds: number; signal: AbortSignal; watched?: string[] } & Options,
): Promise<CheckRun[]> {
  const limit = new AbortController();
  const late = sentence`The checks took over ${seconds} s. The config key \`verify_timeout\` allows more.`;
  const timer = setTimeout(() => limit.abort(new Error(late)), seconds * 1000);
  const stop = AbortSignal.any([signal, limit.signal]);
  const runs: CheckRun[] = [];
  for (const check of checks.list) {
    const inFolder = { ...policy, cwd: join(policy.workspace, check.folder) };
    const endWatch = watchOpens(watched);
    runs.push({ ...(await runCheck(check, inFolder, stop, options)), opened: endWatch() });
  }
  clearTimeout(timer);
  return runs;
}

export const joinReasons = (runs: CheckRun[]) =>
  joinSentences(...new Set(runs.map(({ reason }) => reason))) || null;

/** Readers show the end of the output, so what did not pass goes last. */
export const joinOutput = (runs: CheckRun[]) =>
  runs.length === 1
    ? runs[0]!.output
    : runs
        .toSorted((a, b) => Number(b.state === 'passed') - Number(a.state === 'passed'))
        .map(({ command, output }) => `$ ${command}\n${output}`)
        .join('\n');

async function runCheck(
  { command, label, folder }: ChosenChecks['list'][number],
  policy: ChildPolicy,
  signal: AbortSignal,
  options: Options,
): Promise<CheckRun> {
  const output = new TaskOutput();
  const report = new Report();
  const result = (
    state: CheckRun['state'],
    reason: string | null = null,
    lacks?: CheckRun['lacks'],
  ): CheckRun => ({
    command: label,
    folder,
    state,
    failing: state === 'failed' || lacks === 'report' ? report.failing : null,
    output: output.text,
    reason,
    lacks,
    passedFiles: [...report.passedFiles],
    counts: report.counts,
  });
  if (!existsSync(hostPath(policy, policy.cwd)))
    return result('abstained', sentence`The folder ${folder} is gone, so its checks did not run.`, 'tests');
  let code: number | null;
  try {
    const env = { ...ENVIRONMENT, ...options.env };
    code = await runInShell(command, policy, signal, { ...options, env }, (raw) => {
      const plain = stripVTControlCharacters(raw).replaceAll('\r\n', '\n');
      // Test names can hold paths, and must compare equal between a side copy and the workspace.
      const lines = policy.copy ? plain.replaceAll(policy.copy, policy.workspace) : plain;
      report.add(output.add(lines));
    });
  } catch (error) {
    return result('abstained', errorMessage(error));
  }
  if (code !== 0 && report.missingTool && !report.testsRan)
    return result(
      'abstained',
      sentence`\`${label}\` needs ${report.missingTool}, which was not found.`,
      'tool',
    );
  if (report.ranNoTests(code)) return result('abstained', sentence`\`${label}\` ran no tests.`, 'tests');
  if (code === 0 && report.endedEarly)
    return result('abstained', sentence`\`${label}\` ended before it reported on its tests.`, 'report');
  if (code === 0 && report.closedWithFailures)
    return result('abstained', sentence`\`${label}\` exited with 0, but reported failing tests.`, 'report');
  return result(code === 0 ? 'passed' : 'failed');
}

async function runInShell(
  command: string,
  policy: ChildPolicy,
  signal: AbortSignal,
  options: Options,
  onLines: (lines: string) => void,
): Promise<number | null> {
  signal.throwIfAborted();
  const argv =
    process.platform === 'win32'
      ? [process.env.ComSpec ?? 'cmd.exe', '/d', '/s', '/c', `"${command}"`]
      : ['/bin/sh', '-c', `exec 2>&1; ${command}`];
  const child = await spawnChild(argv, policy, {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe'],
    verbatim: true,
  });
  const reading = Promise.all([child.stdout!, child.stderr!].map((stream) => readLines(stream, onLines)));
  const stop = () => void child.kill();
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  const { code } = await child.exited;
  signal.removeEventListener('abort', stop);
  const stopped = signal.aborted;
  await reading;
  if (stopped) throw signal.reason;
  return code;
}

function readLines(stream: Readable, onLines: (lines: string) => void): Promise<void> {
  let pending = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    pending += chunk;
    const end =
      pending.length > LONGEST_LINE && !pending.includes('\n') ? Infinity : pending.lastIndexOf('\n') + 1;
    if (end > 0) onLines(pending.slice(0, end));
    pending = pending.slice(end);
  });
  return new Promise((resolve) => stream.on('close', () => resolve(onLines(pending))));
}
