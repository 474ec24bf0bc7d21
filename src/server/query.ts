import { nameFromBytes } from '../snapshots/names.ts';

const decode = (text: string) =>
  nameFromBytes(
    Buffer.from(
      text
        .replaceAll('+', ' ')
        .replaceAll(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
      'latin1',
    ),
  );

/** A URL's parameters, read as bytes, so that they can name a file whose name is not UTF-8. Of two alike, the first counts. */
export function readQuery(url: string): Record<string, string> {
  const pairs = new URL(url).search.slice(1).split('&').filter(Boolean);
  return Object.fromEntries(
    pairs.toReversed().map((pair) => /([^=]*)=?(.*)/.exec(pair)!.slice(1).map(decode)),
  );
}
