let kept = false;

/**
 * For a process that will live long or hold much, and for the rest of its life. Left to itself, V8 grows
 * its young generation by over 100 MB, and lets the old one reach four times what is alive. A short
 * command is spared the loading of `node:v8`.
 */
export function keepHeapSmall() {
  if (kept) return;
  kept = true;
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=40');
}
