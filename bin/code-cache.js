// Node's own compile cache is made before a file runs, so each start still compiles every function that it calls.
// This one is made when a command has run, and holds those too. That saves each command some 20 ms.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { basename, dirname, join } = require('node:path');
const { Script } = require('node:vm');

const KEPT_MS = 7 * 24 * 3600_000;
/** A command that ends with a higher code may have run little of what it usually does. */
const FAILED_VERDICT = 1;

/** Runs the CommonJS bundle whose first chunk is `main`, with the code that `command` compiled on an earlier run. */
function runBundle(main, cacheFolder, command) {
  const bundle = dirname(main);
  // V8 checks only the source's length, so each build has a folder of its own.
  const { ino, ctimeMs } = fs.statSync(main);
  const folder = join(cacheFolder, `${process.version}-${process.arch}-${ino}-${ctimeMs}`);
  const isUsable = attempt(() => prepare(folder));
  const requireOutside = createRequire(main);
  const modules = new Map();
  const uncached = new Map();

  function load(id) {
    if (!id.startsWith('./')) return requireOutside(id);
    if (modules.has(id)) return modules.get(id).exports;
    const filename = join(bundle, id);
    const source = `(function (exports, require, module, __filename, __dirname) {${fs.readFileSync(filename, 'utf8')}\n})`;
    const cacheFile = join(folder, `${command}-${id.slice(2)}.bin`);
    const cachedData = isUsable ? attempt(() => fs.readFileSync(cacheFile)) : undefined;
    const script = withDefaultFlags(() => new Script(source, { filename, cachedData }));
    if (isUsable && script.cachedDataRejected !== false) uncached.set(cacheFile, script);
    const module = { exports: {} };
    modules.set(id, module);
    script.runInThisContext()(module.exports, load, module, filename, bundle);
    return module.exports;
  }

  process.on('exit', (code) => {
    if (uncached.size > 0 && code <= FAILED_VERDICT)
      attempt(() => withDefaultFlags(() => save(folder, uncached)));
  });
  load(`./${basename(main)}`);
}

/** Tells `src/platform/heap.ts`, which may have changed V8's flags. */
function withDefaultFlags(work) {
  process.emit('codeCache', true);
  const result = work();
  process.emit('codeCache', false);
  return result;
}

/** Makes the folder before any turn, since a sandbox can only guard one that exists. False if it is another user's. */
function prepare(folder) {
  if (fs.mkdirSync(folder, { recursive: true, mode: 0o700 })) attempt(() => removeOldBuilds(dirname(folder)));
  return !process.getuid || fs.statSync(folder).uid === process.getuid();
}

function save(folder, scripts) {
  const temporary = join(folder, `${process.pid}-${Math.random()}.tmp`);
  for (const [file, script] of scripts) {
    // Flushed, since V8 would run what a power cut left of it.
    fs.writeFileSync(temporary, script.createCachedData(), { flush: true });
    fs.renameSync(temporary, file);
  }
}

function removeOldBuilds(cacheFolder) {
  for (const folder of fs.readdirSync(cacheFolder).map((name) => join(cacheFolder, name)))
    if (fs.statSync(folder).mtimeMs < Date.now() - KEPT_MS)
      fs.rmSync(folder, { recursive: true, force: true });
}

/** A cache that cannot be read or written costs only time. */
function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

module.exports = { runBundle };
