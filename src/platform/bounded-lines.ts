/** A line past the limit. All that is kept of it is its start. */
export interface LongLine {
  start: string;
}

const START_BYTES = 1024;

/** The lines of each chunk. One of more than `maxBytes` is given as soon as that is known, and its rest is passed over. */
export async function* boundedLines(
  source: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<(string | LongLine)[]> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const bytes of source) {
    const chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const lines: (string | LongLine)[] = [];
    for (let from = 0; from < chunk.length;) {
      const lineEnd = chunk.indexOf(0x0a, from);
      const end = lineEnd === -1 ? chunk.length : lineEnd;
      if (size <= maxBytes) {
        parts.push(chunk.subarray(from, end));
        size += end - from;
        if (size > maxBytes) lines.push({ start: Buffer.concat(parts.splice(0), START_BYTES).toString() });
      }
      if (lineEnd === -1) break;
      if (size <= maxBytes) lines.push((parts.length === 1 ? parts[0]! : Buffer.concat(parts)).toString());
      [parts, size, from] = [[], 0, end + 1];
    }
    if (lines.length > 0) yield lines;
  }
  if (parts.length > 0) yield [Buffer.concat(parts).toString()];
}
