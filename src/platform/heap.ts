// Each of these lasts for the rest of the process's life. A short command is spared the loading of `node:v8`.
const isSet = new Set<string>();

function setOnce(flag: string) {
  if (!isSet.has(flag)) process.getBuiltinModule('node:v8').setFlagsFromString(flag);
  isSet.add(flag);
}

/** Where much of what is allocated survives, V8 grows its young generation by over 100 MB, to no gain in speed. */
export const keepYoungGenerationSmall = () => setOnce('--semi-space-growth-factor=1');

/** For a process that will live long or hold much: V8 would also let the old generation reach four times what is alive. */
export function keepHeapSmall() {
  keepYoungGenerationSmall();
  setOnce('--heap-growing-percent=40');
}
