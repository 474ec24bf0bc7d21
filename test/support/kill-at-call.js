// This and its users are JavaScript, since stripping types would slow each of the many starts.
let left = Number(process.env.KILL_AT);

/** Kills this process just before the KILL_AT-th call that `counts`, of all the functions given here. */
export function countCalls(owner, name, counts) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (counts.apply(this, args) && --left === 0) process.kill(process.pid, 'SIGKILL');
    return original.apply(this, args);
  };
}
