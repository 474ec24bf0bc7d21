import { hash } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { fileRules } from '../../../sandbox/file-rules.ts';
import type { ChildPolicy } from '../../../sandbox/policy.ts';
import { entryFile } from '../../../platform/paths.ts';
import { ifPresent } from '../../../platform/real-path.ts';
import { decodeText } from '../text-file.ts';
import type { CachedFile, OutlineCache } from './cache.ts';
import { mapGrammarOf } from './languages.ts';
import type { Outline } from './outline.ts';
import type { Source } from './parse.ts';

/** A larger source file is generated. */
export const MAX_SOURCE_BYTES = 512 * 1024;
// Up to here, starting a worker costs more than the parsing.
const MAIN_THREAD_BYTES = 128 * 1024;
const BATCH_BYTES = 128 * 1024;
const MAX_WORKERS = 4;
// A file this fresh could change again within the same tick of the file system's clock.
const FRESH_MS = 50;

interface StaleFile {
  path: string;
  stamp: string;
  size: number;
}

type Parse = (sources: Source[]) => Promise<Outline[]>;

async function parseHere(sources: Source[]) {
  const { outlineOf } = await import('./parse.ts');
  return Promise.all(sources.map(outlineOf));
}

/** Fills `outlines` for `paths` in their order, from the cache first. Aborting loses only the batches under way. */
export async function indexFiles(
  { policy, cache, signal }: { policy: ChildPolicy; cache: OutlineCache; signal: AbortSignal },
  paths: string[],
  outlines: Map<string, Outline>,
): Promise<void> {
  const stale: StaleFile[] = [];
  for (const path of paths) {
    const stat = ifPresent(() => lstatSync(join(policy.workspace, path)));
    if (!stat?.isFile() || stat.size > MAX_SOURCE_BYTES) continue;
    const stamp = `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}`;
    const outline = cache.byStamp(path, stamp);
    if (outline) outlines.set(path, outline);
    else stale.push({ path, stamp: Date.now() - stat.ctimeMs < FRESH_MS ? '' : stamp, size: stat.size });
  }
  const isSmallJob = stale.reduce((sum, { size }) => sum + size, 0) <= MAIN_THREAD_BYTES;
  const rules = fileRules(policy);
  stale.reverse();

  function nextBatch() {
    const batch: (Source & Omit<CachedFile, 'outline'>)[] = [];
    for (let bytes = 0; bytes < BATCH_BYTES && stale.length > 0;) {
      const { path, stamp, size } = stale.pop()!;
      const access = rules(join(policy.workspace, path), 'read');
      const content = access.allowed && ifPresent(() => readFileSync(access.realPath));
      if (!content) continue;
      batch.push({
        path,
        stamp,
        hash: `${mapGrammarOf(path)} ${hash('sha256', content, 'base64')}`,
        text: decodeText(content)?.text ?? '',
      });
      bytes += size;
    }
    return batch;
  }

  async function drain(parse: Parse) {
    while (stale.length > 0 && !signal.aborted) {
      const batch = nextBatch().map((file) => ({ ...file, outline: cache.byHash(file.hash) }));
      const unknown = batch.filter(({ outline }) => !outline);
      const parsed = await (unknown.length > 0 ? parse(unknown) : yieldToEvents([]));
      const files = batch.map((file) => ({ ...file, outline: file.outline ?? parsed.shift()! }));
      cache.put(files);
      for (const { path, outline } of files) outlines.set(path, outline);
    }
  }

  async function drainInWorker() {
    let worker: Worker | undefined;
    try {
      await drain(async (sources) => {
        worker ??= new Worker(entryFile('executors/native/repo-map/outline-worker.entry.ts'));
        worker.postMessage(sources);
        return (await once(worker, 'message', { signal }))[0];
      });
    } finally {
      await worker?.terminate();
    }
  }

  if (isSmallJob) return drain(parseHere);
  const ends = await Promise.allSettled(
    Array.from({ length: Math.min(MAX_WORKERS, availableParallelism()) }, drainInWorker),
  );
  for (const end of ends) if (end.status === 'rejected' && !signal.aborted) throw end.reason;
}
