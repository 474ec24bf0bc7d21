import { createHash } from 'node:crypto';
import { pipeline } from 'node:stream';
import { createDeflate, deflateSync } from 'node:zlib';
import { type FileEntry, type LinkEntry, sameEntry } from '../snapshots/entry.ts';
import { PIECE_BYTES } from '../snapshots/objects/hash.ts';
import { nameToBytes } from '../snapshots/names.ts';
import { fileHeader, hunkText, patchName } from '../platform/text/unified-patch.ts';
import { MAX_TEXT_BYTES } from '../snapshots/version.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';

export type PatchSide = FileEntry | LinkEntry | null;

const gitMode = (side: PatchSide) =>
  side && (side.type === 'link' ? '120000' : side.mode & 0o100 ? '100755' : '100644');
const sizeOf = (side: PatchSide) =>
  side?.type === 'link' ? nameToBytes(side.target).length : (side?.size ?? 0);
const latin1 = (text: string) => Buffer.from(text, 'latin1');

export async function* contentOf(snapshots: Snapshots, side: PatchSide): AsyncGenerator<Buffer> {
  if (side?.type === 'link') yield nameToBytes(side.target);
  else if (side) yield* snapshots.readContent(side);
}

/** One path's change as `git diff --binary` would write it. `before` was at `oldPath`. */
export async function* gitPatch(
  snapshots: Snapshots,
  path: string,
  before: PatchSide,
  after: PatchSide,
  oldPath = path,
): AsyncGenerator<Buffer> {
  if (before && after && before.type !== after.type) {
    yield* gitPatch(snapshots, path, before, null);
    return yield* gitPatch(snapshots, path, null, after);
  }
  const [oldName, name] = [nameToBytes(oldPath), nameToBytes(path)];
  const [oldMode, newMode] = [gitMode(before), gitMode(after)];
  const sameContent = before && after && sameEntry(before, { ...after, mode: before.mode });
  // Git knows only whether a file is executable.
  if (sameContent && oldMode === newMode && oldPath === path) return;

  let header = `diff --git ${patchName('a/', oldName)} ${patchName('b/', name)}\n`;
  if (!before) header += `new file mode ${newMode}\n`;
  else if (!after) header += `deleted file mode ${oldMode}\n`;
  else if (oldMode !== newMode) header += `old mode ${oldMode}\nnew mode ${newMode}\n`;
  if (oldPath !== path) {
    if (sameContent) header += 'similarity index 100%\n';
    header += `rename from ${patchName('', oldName)}\nrename to ${patchName('', name)}\n`;
  }
  if (sameContent) return yield latin1(header);
  const [was, is] = [await readSide(snapshots, before), await readSide(snapshots, after)];
  header += `index ${was.id}..${is.id}${oldMode === newMode ? ` ${newMode}` : ''}\n`;

  if (was.bytes && is.bytes && !was.bytes.includes(0) && !is.bytes.includes(0)) {
    const hunks = hunkText(was.bytes.toString('latin1'), is.bytes.toString('latin1'));
    return yield latin1(
      header + (hunks && fileHeader(name, before !== null, after !== null, oldName) + hunks),
    );
  }
  yield latin1(`${header}GIT binary patch\n`);
  yield* literal(snapshots, after, is.start);
  yield* literal(snapshots, before, was.start);
}

/** Git's id of a side, its first piece, and all its bytes if they are few enough to be patched as text. */
async function readSide(snapshots: Snapshots, side: PatchSide) {
  const id = createHash('sha1').update(`blob ${sizeOf(side)}\0`);
  const isSmall = sizeOf(side) <= MAX_TEXT_BYTES;
  const pieces: Buffer[] = [];
  for await (const piece of contentOf(snapshots, side)) {
    id.update(piece);
    if (isSmall || pieces.length === 0) pieces.push(piece);
  }
  const [start = Buffer.alloc(0)] = pieces;
  return {
    id: side ? id.digest('hex') : '0'.repeat(40),
    start,
    bytes: isSmall && (pieces.length > 1 ? Buffer.concat(pieces) : start),
  };
}

const LINE_BYTES = 52;
const DIGITS = latin1(
  '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~',
);

/** Deflating what is compressed already takes ten times as long as all the rest. */
function deflated(snapshots: Snapshots, side: PatchSide, start: Buffer) {
  const packed = deflateSync(start, { level: 1 });
  if (sizeOf(side) <= PIECE_BYTES) return [packed];
  const level = packed.length < 0.95 * start.length ? 1 : 0;
  // An error destroys the deflater, and so comes out of the reader's loop.
  return pipeline(contentOf(snapshots, side), createDeflate({ level, chunkSize: 1 << 18 }), () => {});
}

async function* literal(snapshots: Snapshots, side: PatchSide, start: Buffer) {
  yield latin1(`literal ${sizeOf(side)}\n`);
  let rest = Buffer.alloc(0);
  for await (const chunk of deflated(snapshots, side, start)) {
    rest = Buffer.concat([rest, chunk]);
    const whole = rest.length - (rest.length % LINE_BYTES);
    yield base85Lines(rest.subarray(0, whole));
    rest = rest.subarray(whole);
  }
  yield Buffer.concat([base85Lines(rest), latin1('\n')]);
}

/** Each line starts with a letter that gives its length in bytes: A to Z, then a to z. */
function base85Lines(bytes: Buffer) {
  const padded = Buffer.concat([bytes, Buffer.alloc(3)]);
  const text = Buffer.alloc(Math.ceil(bytes.length / LINE_BYTES) * 2 + Math.ceil(bytes.length / 4) * 5);
  let at = 0;
  for (let start = 0; start < bytes.length; start += LINE_BYTES) {
    const length = Math.min(LINE_BYTES, bytes.length - start);
    text[at++] = DIGITS[9 + length]!;
    for (let word = start; word < start + length; word += 4, at += 5) {
      let value = padded.readUInt32BE(word);
      for (let digit = 4; digit >= 0; digit--, value = (value / 85) >>> 0)
        text[at + digit] = DIGITS[value % 85]!;
    }
    text[at++] = 0x0a;
  }
  return text;
}
