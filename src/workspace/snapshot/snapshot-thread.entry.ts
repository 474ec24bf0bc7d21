import { parentPort, type MessagePort } from 'node:worker_threads';
import type { CaptureJob } from './capture.ts';
import type { Additions, Store } from './store.ts';
import { sweepFolders } from './sweep.ts';
import type { Reply } from './threads.ts';
import type { WriteJob } from './write-files.ts';

// Only the sweep is loaded up front: every turn of a one-shot process waits for it.
const jobs = {
  sweep: sweepFolders,
  async capture(job: CaptureJob & { store: string; runs: MessagePort }) {
    const { captureLane } = await import('./capture.ts');
    return withStore(job.store, ({ objects }) => captureLane(objects, job, job.runs));
  },
  index: (job: { store: string; additions: Additions }) =>
    withStore(job.store, (store) => store.add(job.additions)),
  async write(job: WriteJob & { store: string }) {
    const { writeFiles } = await import('./write-files.ts');
    return withStore(job.store, ({ objects }) => writeFiles(objects, job));
  },
};
export type Jobs = typeof jobs;

async function withStore<Result>(folder: string, work: (store: Store) => Promise<Result>) {
  const store = new (await import('./store.ts')).Store(folder);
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
