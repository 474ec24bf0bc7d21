import { holdYoungGeneration } from './young-generation.ts';

let kept = false;

/**
 * For a process that will live long or hold much, and for the rest of its life. Left to itself, V8 lets
 * the heap reach four times what is alive. A short command is spared the time that this takes.
 */
export function keepHeapSmall() {
  if (kept) return;
  kept = true;
  holdYoungGeneration();
  process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=40');
}
