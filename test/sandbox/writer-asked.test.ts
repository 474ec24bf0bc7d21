import { expect, test } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { newJournal, startLogged } from './write-log.ts';

test("a new process's write goes with the call that was announced, also if that was only just read", async () => {
  const script = 'echo one; read; echo > first; echo two; read; touch second; exit';
  const { child, log, said } = await startLogged(script, tempFolder());
  const journal = newJournal();
  log.record(journal.to, async () => (said().includes('two') ? 2 : 1));
  await expect.poll(said).toBe('one\n');
  // As if the main thread were held up between reading the output and counting it.
  delete child.stdout.push;
  child.stdin.write('\n');
  await expect.poll(said).toBe('one\ntwo\n');
  child.stdin.write('\n');
  await child.exited;
  const begun = journal.records().filter(({ mark }) => mark === 'begin');
  expect(Object.fromEntries(begun.map(({ path, writer }) => [path, writer]))).toEqual({
    first: 1,
    second: 2,
  });
});
