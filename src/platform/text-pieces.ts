export const PIECE_CHARACTERS = 1 << 16;

/** A long text in pieces, never cut between the halves of a surrogate pair. */
export function* textPieces(text: string): Generator<string> {
  for (let at = 0, end; at < text.length; at = end) {
    end = at + PIECE_CHARACTERS;
    if (text.codePointAt(end - 1)! > 0xffff) end++;
    yield text.slice(at, end);
  }
}
