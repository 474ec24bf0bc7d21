// Each of these lasts for the rest of the process's life. A short command is spared the loading of `node:v8`.
const DEFAULTS = { 'semi-space-growth-factor': 2, 'heap-growing-percent': 0 };
type Flag = keyof typeof DEFAULTS;
const changed = new Map<Flag, number>();

const set = (flag: Flag, value: number) =>
  process.getBuiltinModule('node:v8').setFlagsFromString(`--${flag}=${value}`);

function setOnce(flag: Flag, value: number) {
  if (!changed.has(flag)) set(flag, value);
  changed.set(flag, value);
}

// V8 refuses compiled code that was stored under other flags, so `bin/code-cache.js` works under the defaults.
process.on('codeCache', (isInUse: boolean) => {
  for (const [flag, value] of changed) set(flag, isInUse ? DEFAULTS[flag] : value);
});

/** Where much of what is allocated survives, V8 grows its young generation by over 100 MB, to no gain in speed. */
export const keepYoungGenerationSmall = () => setOnce('semi-space-growth-factor', 1);

/** For a process that will live long or hold much: V8 would also let the old generation reach four times what is alive. */
export function keepHeapSmall() {
  keepYoungGenerationSmall();
  setOnce('heap-growing-percent', 40);
}
