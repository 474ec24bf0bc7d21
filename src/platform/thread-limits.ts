/**
 * Frequent collections free the buffers that a thread leaves behind. By default each thread also reserves 512 MiB for
 * its code, which counts against a limit on the process's memory.
 */
export const SMALL_THREAD = { maxYoungGenerationSizeMb: 4, codeRangeSizeMb: 64 };
