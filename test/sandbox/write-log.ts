import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { spawnChild } from '../../src/sandbox/spawn.ts';
import { JournalReader } from '../../src/sandbox/write-log/journal.ts';
import { tempFolder } from '../support/tree.ts';
import { policyFor } from './setting.ts';

export function newJournal() {
  const path = join(tempFolder(), 'journal');
  const file = openSync(path, 'a');
  onTestFinished(() => closeSync(file));
  function records() {
    using reader = new JournalReader(path);
    return Array.from(reader.records(), (record) => ({
      ...record,
      text: record.contentAt && reader.content(record.contentAt, record.state.size).toString(),
    }));
  }
  const paths = (mark) =>
    [...new Set(records().flatMap((each) => (each.mark === mark ? each.path : [])))].sort();
  return { path, to: { file, writer: 0, sinceMs: 0 }, records, paths };
}

/** Starts a script under the log, with its writes held. */
export async function startLogged(script, workspace, policy = {}) {
  const child = await spawnChild(['bash', '-c', script], policyFor(workspace, policy), {
    stdio: 'pipe',
    onLog() {},
  });
  onTestFinished(() => child.kill());
  let stdout = '';
  child.stdout.on('data', (chunk) => (stdout += chunk));
  return { child, log: child.log, said: () => stdout, stderr: text(child.stderr) };
}

export async function runLogged(script, workspace, policy) {
  const journal = newJournal();
  const { child, log, said, stderr } = await startLogged(script, workspace, policy);
  log.record(journal.to);
  const { code } = await child.exited;
  return { ...journal, code, stderr: await stderr, stdout: said() };
}
