// The lines of `packed-refs`. Git refuses the whole file for one that it cannot read.
import { nameToBytes } from '../../snapshots/names.ts';

const ID = '(?:[0-9a-f]{40}|[0-9a-f]{64})';
// A name becomes a path in the git folder, so no part of it may be empty or begin with a dot.
export const REF_NAME = 'refs(?:/(?!\\.)[!-.0-[\\]-~\\u0080-\\uffff]+)+';
const RECORD = new RegExp(`^(${ID}) (${REF_NAME})\\n(?:\\^(${ID})\\n)?`, 'gm');
const HEADER = /^# pack-refs with:[ a-z-]*\n/;

/** The well-formed part of the file. */
export interface PackedRefs {
  header: string;
  records: Map<string, { lines: string; value: string; peeled?: string }>;
}

export function parsePackedRefs(text: string): PackedRefs & { isSound: boolean } {
  const header = HEADER.exec(text)?.[0] ?? '';
  const records: PackedRefs['records'] = new Map();
  let parsed = header.length;
  for (const [lines, value, name, peeled] of text.matchAll(RECORD)) {
    records.set(name!, { lines, value: value!, peeled });
    parsed += lines.length;
  }
  return { header, records, isSound: parsed === text.length };
}

/** Git searches the file by bisection, in the order of the names' bytes. */
export function formatPackedRefs({ header, records }: PackedRefs) {
  const keyed = Array.from(records, ([name, { lines }]) => ({
    key: nameToBytes(name).toString('latin1'),
    lines,
  }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).reduce((text, { lines }) => text + lines, header);
}
