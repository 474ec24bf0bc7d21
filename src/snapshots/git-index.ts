// Git's index format: https://git-scm.com/docs/index-format
import { createHash, hash } from 'node:crypto';

interface IndexEntry {
  /** Its bytes, as Latin-1. */
  path: string;
  /** Mode, object, stage and flags: all but the cached stat. */
  content(): string;
}

const HEADER_BYTES = 12;
const MODE_AT = 24;
const OBJECT_AT = 40;
const EXTENDED = 0x4000;
const ASSUME_VALID_AND_STAGE = 0xb000;

/** Gives a file of the git folder by its name, or null. */
type ReadGitFile = (name: string) => Promise<Buffer | null>;

/** The entries of an index of any version, split or not. Throws on a damaged one. */
export async function readIndex(idBytes: number, read: ReadGitFile): Promise<IndexEntry[]> {
  const index = await read('index');
  if (!index) return [];
  const { entries, link } = parseIndex(index, idBytes);
  const sharedId = link?.toString('hex', 0, idBytes) ?? '';
  if (!link || /^0+$/.test(sharedId)) return entries;
  const shared = parseIndex((await read(`sharedindex.${sharedId}`)) ?? Buffer.alloc(0), idBytes);
  return joinSplit(shared.entries, entries, link.subarray(idBytes));
}

/** Equal for two indexes that stage the same things, whatever their cached stat data. */
export async function stagedDigest(idBytes: number, read: ReadGitFile): Promise<string> {
  const lines = (await readIndex(idBytes, read)).map(({ path, content }) => `${path}\0${content()}\0`);
  return createHash('sha256').update(lines.sort().join(''), 'latin1').digest('hex');
}

/**
 * The same comparison without parsing, which is most of its cost in a large repository. Overwrites
 * the stat data in both buffers, and gives undefined where their layouts keep it from knowing.
 */
export function stageSameQuickly(a: Buffer, b: Buffer, idBytes: number): boolean | undefined {
  const [first, second] = [a, b].map((index) => {
    const { end, link } = walkEntries(index, idBytes, (start) => {
      for (let at = 0; at < OBJECT_AT; at += 4) if (at !== MODE_AT) index.writeUInt32BE(0, start + at);
    });
    return link ? undefined : index.subarray(HEADER_BYTES, end);
  });
  if (!first || !second) return undefined;
  const [compressed, alsoCompressed] = [a, b].map(compressesPaths);
  if (compressed === alsoCompressed && first.equals(second)) return true;
  return compressed || alsoCompressed ? undefined : false;
}

const compressesPaths = (index: Buffer) => index.readUInt32BE(4) === 4;

/** With `index.skipHash`, git writes zeros in its place. */
function matchesChecksum(index: Buffer, idBytes: number) {
  const checksum = index.subarray(-idBytes);
  if (checksum.every((byte) => byte === 0)) return true;
  return checksum.equals(hash(idBytes === 20 ? 'sha1' : 'sha256', index.subarray(0, -idBytes), 'buffer'));
}

/** `visit` gets where an entry starts, where its path is, and how much of the last path that replaces. */
function walkEntries(
  index: Buffer,
  idBytes: number,
  visit: (start: number, pathAt: number, pathEnd: number, dropped: number) => void,
): { end: number; link?: Buffer } {
  if (index.toString('latin1', 0, 4) !== 'DIRC') throw new Error('Not a git index.');
  if (!matchesChecksum(index, idBytes)) throw new Error('The git index is damaged.');
  const compressed = compressesPaths(index);
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const start = at;
    at += OBJECT_AT + idBytes;
    at += index.readUInt16BE(at) & EXTENDED ? 4 : 2;
    let dropped = Infinity;
    if (compressed) {
      dropped = index.readUInt8(at) & 0x7f;
      while (index.readUInt8(at++) & 0x80) dropped = ((dropped + 1) << 7) | (index.readUInt8(at) & 0x7f);
    }
    const end = index.indexOf(0, at);
    if (end < 0) throw new Error('The git index is cut short.');
    visit(start, at, end, dropped);
    at = compressed ? end + 1 : start + ((end - start + 8) & ~7);
  }
  for (let extension = at; extension !== index.length - idBytes;) {
    const next = extension + 8 + index.readUInt32BE(extension + 4);
    if (index.toString('latin1', extension, extension + 4) === 'link')
      return { end: at, link: index.subarray(extension + 8, next) };
    extension = next;
  }
  return { end: at };
}

function parseIndex(index: Buffer, idBytes: number): { entries: IndexEntry[]; link?: Buffer } {
  const text = index.toString('latin1');
  function contentAt(start: number) {
    const flagsAt = start + OBJECT_AT + idBytes;
    const flags = index.readUInt16BE(flagsAt);
    const moreFlags = flags & EXTENDED ? index.readUInt16BE(flagsAt + 2) : 0;
    const [mode, object] = [index.readUInt32BE(start + MODE_AT), text.slice(start + OBJECT_AT, flagsAt)];
    return `${mode} ${flags & ASSUME_VALID_AND_STAGE} ${moreFlags} ${object}`;
  }
  const entries: IndexEntry[] = [];
  let path = '';
  const { link } = walkEntries(index, idBytes, (start, pathAt, pathEnd, dropped) => {
    path = path.slice(0, Math.max(0, path.length - dropped)) + text.slice(pathAt, pathEnd);
    entries.push({ path, content: () => contentAt(start) });
  });
  return { entries, link };
}

/** A split index holds only what differs from a shared one: replacements first, then additions. */
function joinSplit(shared: IndexEntry[], entries: IndexEntry[], bitmaps: Buffer) {
  if (bitmaps.length === 0) return shared.concat(entries);
  const deleted = readBitmap(bitmaps, 0, shared.length);
  const replaced = readBitmap(bitmaps, deleted.end, shared.length).bits;
  let next = 0;
  return shared
    .map((entry, position) => (replaced[position] ? { ...entry, content: entries[next++]!.content } : entry))
    .filter((_, position) => !deleted.bits[position])
    .concat(entries.slice(next));
}

/** EWAH: each marker word gives a run of equal words and the number of literal words that follow it. */
function readBitmap(bytes: Buffer, start: number, length: number) {
  const bits = new Uint8Array(length);
  const wordsEnd = start + 8 + 8 * bytes.readUInt32BE(start + 4);
  let position = 0;
  for (let at = start + 8; at < wordsEnd;) {
    const marker = bytes.readBigUInt64BE(at);
    const run = 64 * Number((marker >> 1n) & 0xffffffffn);
    bits.fill(Number(marker & 1n), position, position + run);
    position += run;
    at += 8;
    for (let literals = marker >> 33n; literals > 0; literals--, at += 8) {
      const word = bytes.readBigUInt64BE(at);
      for (let bit = 0n; bit < 64n; bit++) bits[position++] = Number((word >> bit) & 1n);
    }
  }
  return { bits, end: wordsEnd + 4 };
}
