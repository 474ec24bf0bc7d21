import { parentPort, type MessagePort } from 'node:worker_threads';
import type { CaptureJob } from './scan/read-files.ts';
import type { Additions, SnapshotStore } from './store.ts';
import { compareStats } from './scan/compare-stats.ts';
import type { Reply } from './threads.ts';
import type { WriteJob } from './write-out/write-files.ts';

// Only the stat comparison is loaded up front: every turn of a one-shot process waits for it.
const jobs = {
  compareStats,
  async capture(job: CaptureJob & { store: string; runs: MessagePort }) {
    const { readOnThread } = await import('./scan/read-files.ts');
    return withStore(job.store, ({ objects }) => readOnThread(objects, job, job.runs));
  },
  index: (job: { store: string; additions: Additions }) =>
    withStore(job.store, (store) => store.add(job.additions)),
  async write(job: WriteJob & { store: string }) {
    const { writeFiles } = await import('./write-out/write-files.ts');
    return withStore(job.store, ({ objects }) => writeFiles(objects, job));
  },
};
export type Jobs = typeof jobs;

async function withStore<Result>(folder: string, work: (store: SnapshotStore) => Promise<Result>) {
  const store = new (await import('./store.ts')).SnapshotStore(folder);
  using _ = store.db;
  return await work(store);
}

parentPort!.on('message', async ({ id, job, input }: { id: number; job: keyof Jobs; input: never }) => {
  const reply: Reply = await jobs[job](input).then(
    (result) => ({ id, result }),
    (error) => ({ id, failure: { ...error, message: error.message } }),
  );
  parentPort!.postMessage(reply);
});
