// This and its users are JavaScript, since stripping types would slow each of the many starts.
import { createRequire } from 'node:module';

let left = Number(process.env.KILL_AT);

/** Kills this process just before the KILL_AT-th call that `counts`, of all the functions given here. */
export function countCalls(owner, name, counts) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (counts.apply(this, args) && --left === 0) process.kill(process.pid, 'SIGKILL');
    return original.apply(this, args);
  };
}

/** The same for the renames that go through the C library. `counts` gets both paths. */
export function countSystemRenames(counts) {
  const require = createRequire(import.meta.url);
  const koffi = require('koffi');
  const counted = (library) => ({
    func(signature) {
      const bound = { call: library.func(signature) };
      if (/^long syscall.*char/.test(signature))
        countCalls(bound, 'call', (...args) => counts(String(args[2]), String(args[4])));
      return bound.call;
    },
  });
  require.cache[require.resolve('koffi')].exports = { ...koffi, load: (name) => counted(koffi.load(name)) };
}
