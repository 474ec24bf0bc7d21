import { type LineEdit, lineEdits, splitLines } from './line-diff.ts';

const CONTEXT = 3;

/** A unified patch; null stands for a file that does not exist. */
export function unifiedPatch(path: string, before: string | null, after: string | null): string {
  return fileHeader(Buffer.from(path), before !== null, after !== null) + hunkText(before ?? '', after ?? '');
}

export function fileHeader(path: Buffer, existed: boolean, exists: boolean, oldPath = path): string {
  // The tab tells `patch` where a name with spaces ends.
  const name = (prefix: string, file: Buffer) => patchName(prefix, file) + (file.includes(' ') ? '\t' : '');
  return `--- ${existed ? name('a/', oldPath) : '/dev/null'}\n+++ ${exists ? name('b/', path) : '/dev/null'}\n`;
}

/** A file's name as git writes it: quoted, with octal escapes, unless it is plain ASCII. */
export function patchName(prefix: string, path: Buffer): string {
  const name = prefix + path.toString('latin1');
  const escaped = name
    .replace(/["\\]/g, '\\$&')
    .replace(/[^ -~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return escaped === name ? name : `"${escaped}"`;
}

/** The edits of each hunk: those whose context lines would meet go together. */
export function findHunks(before: string[], after: string[]): LineEdit[][] {
  const hunks: LineEdit[][] = [];
  let previousEnd = -Infinity;
  for (const edit of lineEdits(before, after)) {
    if (edit.start - previousEnd > 2 * CONTEXT) hunks.push([]);
    hunks.at(-1)!.push(edit);
    previousEnd = edit.end;
  }
  return hunks;
}

export function hunkText(before: string, after: string): string {
  const lines = splitLines(before);
  let text = '';
  let shift = 0;
  for (const edits of findHunks(lines, splitLines(after))) {
    const start = Math.max(0, edits[0]!.start - CONTEXT);
    const end = Math.min(lines.length, edits.at(-1)!.end + CONTEXT);
    const growth = edits.reduce((sum, edit) => sum + edit.lines.length - (edit.end - edit.start), 0);
    text += `@@ -${range(start, end - start)} +${range(start + shift, end - start + growth)} @@\n`;
    let next = start;
    for (const edit of edits) {
      text += marked(' ', lines.slice(next, edit.start));
      text += marked('-', lines.slice(edit.start, edit.end)) + marked('+', edit.lines);
      next = edit.end;
    }
    text += marked(' ', lines.slice(next, end));
    shift += growth;
  }
  return text;
}

const range = (start: number, count: number) => `${count === 0 ? start : start + 1},${count}`;

const marked = (mark: string, lines: string[]) =>
  lines.map((line) => mark + line + (line.endsWith('\n') ? '' : '\n\\ No newline at end of file\n')).join('');
