import { hash } from 'node:crypto';

/** A longer file is stored in pieces, so that memory is bounded and a change stores only the pieces it touched. */
export const PIECE_BYTES = 1 << 20;

export const sha256 = (data: Uint8Array | string) => hash('sha256', data);

/** The object that stands for a file of several pieces. */
export const pieceList = (hashes: string[]) => Buffer.from(hashes.join(''), 'hex');

export const piecesIn = (list: Buffer): string[] => list.toString('hex').match(/.{64}/g) ?? [];

export const hashOfPieces = (hashes: string[]) =>
  hashes.length === 1 ? hashes[0]! : sha256(pieceList(hashes));

/** A file entry's `hash`: the SHA-256 of its bytes or, past one piece, of its pieces' hashes. */
export async function contentHash(
  content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): Promise<string> {
  const hashes: string[] = [];
  let rest: Uint8Array = Buffer.alloc(0);
  for await (const chunk of content) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    for (; rest.length >= PIECE_BYTES; rest = rest.subarray(PIECE_BYTES))
      hashes.push(sha256(rest.subarray(0, PIECE_BYTES)));
  }
  if (rest.length > 0 || hashes.length === 0) hashes.push(sha256(rest));
  return hashOfPieces(hashes);
}
