import { keepHeapSmall } from './heap.ts';
import { PIECE_CHARACTERS, textPieces } from './text-pieces.ts';

const LONG_LIST = 1000;
const MANY_PIECES = 16;

/**
 * The JSON of `value` in pieces, so that neither a long text nor a long list is ever copied whole.
 * An iterator is written as a list, and its items are read only as they are written.
 */
export function* jsonPieces(value: unknown): Generator<string> {
  let piece = '';
  let count = 0;
  for (const part of parts(value)) {
    piece += part;
    if (piece.length < PIECE_CHARACTERS) continue;
    if (++count === MANY_PIECES) keepHeapSmall();
    yield piece;
    piece = '';
  }
  if (piece) yield piece;
}

function* parts(value: unknown): Generator<string> {
  if (!isLong(value)) yield JSON.stringify(value) ?? 'null';
  else if (typeof value === 'string') {
    yield '"';
    for (const piece of textPieces(value)) yield JSON.stringify(piece).slice(1, -1);
    yield '"';
  } else if (Array.isArray(value) || value instanceof Iterator) {
    let count = 0;
    yield '[';
    for (const item of value) {
      if (count++ > 0) yield ',';
      yield* parts(item);
    }
    yield ']';
  } else {
    const fields = Object.entries(value as object).filter(([, field]) => field !== undefined);
    for (const [index, [key, field]] of fields.entries()) {
      yield `${index > 0 ? ',' : '{'}${JSON.stringify(key)}:`;
      yield* parts(field);
    }
    yield '}';
  }
}

export function isLong(value: unknown): boolean {
  if (typeof value === 'string') return value.length > PIECE_CHARACTERS;
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.length > LONG_LIST || value.some(isLong);
  return value instanceof Iterator || Object.values(value).some(isLong);
}
