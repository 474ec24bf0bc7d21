// The lines of `packed-refs`. Git refuses the whole file for one that it cannot read.
const ID = '(?:[0-9a-f]{40}|[0-9a-f]{64})';
// A name becomes a path in the git folder, so no part of it may be empty or begin with a dot.
const NAME = 'refs(?:/(?!\\.)[!-.0-[\\]-~\\u0080-\\uffff]+)+';
const RECORD = new RegExp(`^(${ID}) (${NAME})\\n(?:\\^${ID}\\n)?`, 'gm');
const HEADER = /^# pack-refs with:[ a-z-]*\n/;

export const packedRefs = (text: string) =>
  text.matchAll(RECORD).map(([lines, value, name]) => ({ lines, value: value!, name: name! }));

/** The well-formed part of the file, less the refs in `deleted`. */
export const soundPart = (text: string, deleted = new Set<string>()) =>
  packedRefs(text).reduce(
    (kept, { lines, name }) => (deleted.has(name) ? kept : kept + lines),
    HEADER.exec(text)?.[0] ?? '',
  );

export const isSound = (text: string) => soundPart(text) === text;
