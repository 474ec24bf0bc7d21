import type { Mask } from '../sandbox/mask.ts';
import { textPieces } from '../platform/text-pieces.ts';
import type { LoggedEvent } from '../store/events.ts';

/** Past this, the receipt's answer is cut and says so. The events hold all of it. */
const MAX_CHARACTERS = 32 * 1024 * 1024;
const PART_CHARACTERS = 1024 * 1024;

/** A turn's answer, masked as a whole, in one part or more. */
export function* answerParts(events: Iterable<LoggedEvent>, mask: Mask): Generator<string, undefined> {
  const masking = mask.stream();
  let part = '';
  for (const text of limited(paragraphs(events))) {
    for (const piece of textPieces(text)) {
      if (part.length >= PART_CHARACTERS) {
        yield masking.push(part);
        part = '';
      }
      part += piece;
    }
  }
  yield masking.push(part) + masking.flush();
}

/** Text on either side of a tool call is two paragraphs. */
function* paragraphs(events: Iterable<LoggedEvent>) {
  let lastCharacter = '';
  let interrupted = false;
  for (const { event, data } of events) {
    if (event === 'tool') interrupted = true;
    if (event !== 'token' || !data.text) continue;
    if (interrupted && lastCharacter && !/\s/.test(lastCharacter + data.text[0])) yield '\n\n';
    interrupted = false;
    lastCharacter = data.text.at(-1)!;
    yield data.text;
  }
}

function* limited(texts: Iterable<string>): Generator<string> {
  let room = MAX_CHARACTERS;
  for (const text of texts) {
    if (text.length > room) return yield `${text.slice(0, room)}\n[The rest is in the turn's events.]`;
    room -= text.length;
    yield text;
  }
}
