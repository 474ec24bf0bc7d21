export interface PageRequest {
  /** Lines and columns count from 1. */
  line: number;
  column: number;
  limit: number;
  maxLength: number;
}

/** Numbered lines, and a note on how to get whatever did not fit. */
export function pageOfLines(text: string, { line, column, limit, maxLength }: PageRequest): string {
  if (!text) return '[The file is empty.]';
  // Only the lines that could fit are cut out: a list of millions takes many times the text's own memory.
  const lines: string[] = [];
  let total = 0;
  for (let start = 0; start < text.length;) {
    const end = text.indexOf('\n', start) + 1 || text.length;
    if (++total >= line && lines.length < Math.min(limit, maxLength))
      lines.push(text.slice(start, end).replace(/\r?\n$/, ''));
    start = end;
  }
  if (line > total) throw new Error(`The file has only ${total} lines.`);
  const first = lines[0]!.slice(column - 1);
  if (first.length > maxLength) {
    const next = `line=${line} column=${column + maxLength}`;
    return `${line}\t${first.slice(0, maxLength)}\n[Line ${line} of ${total} goes on. Continue with ${next}.]`;
  }

  let page = `${line}\t${first}`;
  let last = line;
  for (const next of lines.slice(1)) {
    if (page.length + next.length >= maxLength) break;
    page += `\n${++last}\t${next}`;
  }
  return last === total
    ? page
    : `${page}\n[Lines ${line} to ${last} of ${total}. Continue with line=${last + 1}.]`;
}
