/** One line of the table: the same work by Chimera and by a rival, measured in the same run. */
export interface Row {
  id: string;
  work: string;
  chimera: string;
  rival: string;
  result: string;
  /** null where the row has no target. */
  target: string | null;
  met: boolean | null;
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function timeMs(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** `BENCH_RUNS=1` tries a suite out quickly. */
const MOST_RUNS = Number(process.env.BENCH_RUNS) || Infinity;

/** Medians of contenders that each return their own time. They alternate, so that load hits all alike. */
export async function sideBySide(runs: number, ...contenders: (() => number | Promise<number>)[]) {
  const times = contenders.map((): number[] => []);
  for (let run = 0; run < Math.min(runs, MOST_RUNS); run++) {
    for (const [index, contender] of contenders.entries()) times[index].push(await contender());
  }
  return times.map(median);
}

export const formatMs = (ms: number) =>
  ms >= 2000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 20 ? 1 : 0)} ms`;

/** A row whose target is to be `times` as fast as the rival. */
export function speedRow(
  id: string,
  work: string,
  chimeraMs: number,
  rival: string,
  rivalMs: number,
  times: number | null,
): Row {
  const ratio = rivalMs / chimeraMs;
  return {
    id,
    work,
    chimera: formatMs(chimeraMs),
    rival: `${rival}: ${formatMs(rivalMs)}`,
    result: ratio >= 1 ? `${ratio.toFixed(1)}x faster` : `${(1 / ratio).toFixed(1)}x slower`,
    target: times === null ? null : `≥ ${times}x faster`,
    met: times === null ? null : ratio >= times,
  };
}

/** A row whose target is to take at most `most` times the rival's time. */
export const ratioRow = (
  id: string,
  work: string,
  chimeraMs: number,
  rival: string,
  rivalMs: number,
  most: number | null,
): Row => ({
  ...speedRow(id, work, chimeraMs, rival, rivalMs, null),
  result: `${(chimeraMs / rivalMs).toFixed(2)}x its time`,
  target: most === null ? null : `≤ ${most}x its time`,
  met: most === null ? null : chimeraMs <= most * rivalMs,
});
