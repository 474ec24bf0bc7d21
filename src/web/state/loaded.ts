import { useEffect, useEffectEvent, useState } from 'react';
import type { ErrorInfo } from '../../client/index.ts';
import { describeFailure } from './failure.ts';
import { useServer } from './server.ts';

interface Loaded<T> {
  value?: T;
  error?: ErrorInfo;
}

/**
 * Loads again when `inputs` change. Until then the last answer stays, with `fresh: false`.
 * After `readAgain`, or when `version` changes, it loads again and stays fresh meanwhile.
 */
export function useLoaded<T>(
  inputs: unknown,
  load: (signal: AbortSignal) => Promise<T> | T,
  version?: unknown,
) {
  const key = JSON.stringify(inputs);
  const revision = useServer((server) => server.revision);
  const [loaded, setLoaded] = useState<Loaded<T> & { key?: string }>({});
  const start = useEffectEvent(async (signal: AbortSignal) => load(signal));
  useEffect(() => {
    const stop = new AbortController();
    const settle = (result: Loaded<T>) => stop.signal.aborted || setLoaded({ ...result, key });
    start(stop.signal).then(
      (value) => settle({ value }),
      (error) => settle({ error: describeFailure(error) }),
    );
    return () => stop.abort();
  }, [key, revision, version]);
  return { value: loaded.value, error: loaded.error, fresh: loaded.key === key };
}
