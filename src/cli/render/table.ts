import { subjectOf } from '../../turns/report/receipt.ts';
import type { Output, Style } from '../output.ts';

export type Column = [text: string, style?: Style];

const SUBJECT = { least: 16, most: 80 };

/** Columns, then as much of `message` as the line has room for. */
export function tableRow(output: Output, columns: Column[], message: string) {
  const used = columns.reduce((sum, [text]) => sum + text.length + 2, 0);
  const room = Math.max(SUBJECT.least, Math.min(SUBJECT.most, output.columns - used - 1));
  const cells = columns.map(([text, style]) => (style ? output.paint(style, text) : text));
  return [...cells, subjectOf({ message }, room - 1)].join('  ');
}

/** An ISO time as `2025-01-31 09:30`, in the user's zone. */
export function localTime(iso: string) {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 16)
    .replace('T', ' ');
}
