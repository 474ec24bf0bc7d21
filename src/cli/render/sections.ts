import { oneLine, plainText, plainTextStream } from '../../platform/terminal-text.ts';
import { textPieces } from '../../platform/text-pieces.ts';
import { type Item, lastLines, type Section, shortened, type Tone } from '../../turns/report/section.ts';
import type { Output, Style } from '../output.ts';

export const TONES: Record<Tone, Style> = { good: 'green', bad: 'red', warn: 'yellow' };
const MARKS: Record<string, Tone> = { A: 'good', M: 'warn', R: 'warn', D: 'bad' };
const LABEL_WIDTH = 11;
const INDENT = ' '.repeat(LABEL_WIDTH);
const MAX_COLUMN = 44;

export const toned = (output: Output, tone: Tone | undefined, text: string) =>
  tone ? output.paint(TONES[tone], text) : text;

const barOf = (output: Output) => `${output.paint('dim', '│')} `;

export function printHeading(output: Output, title: string, detail = '') {
  const rule = (length: number) => output.paint('dim', '─'.repeat(Math.max(2, length)));
  const rest = detail && ` · ${oneLine(detail)}`;
  const room = (output.stream.isTTY ? Math.min(output.columns, 100) : 72) - title.length - rest.length - 5;
  output.line(`${rule(2)} ${output.paint('bold', title)}${rest} ${rule(room)}`);
}

/** `limit` bounds the items and the lines of output in each section. */
export function printSections(output: Output, sections: Section[], limit = Infinity) {
  const bar = barOf(output);
  for (const { label, tone, summary, items = [], output: text } of sections) {
    const lines = [
      ...(summary ? output.wrap(oneLine(summary), LABEL_WIDTH) : []).map((line) => toned(output, tone, line)),
      ...itemLines(output, shortened(items, limit)),
      ...(text?.trim() ? [bar + lastLines(plainText(text), limit).join(`\n${INDENT}${bar}`)] : []),
    ];
    const heading = toned(output, tone, output.paint('bold', label.padEnd(LABEL_WIDTH)));
    output.line(heading + lines.join(`\n${INDENT}`));
  }
}

/** A section of output alone, whole and at the pace of the reader. */
export async function printLongSection(output: Output, label: string, text: string) {
  const plain = plainTextStream();
  const write = (piece: string) => output.write(piece.replaceAll('\n', `\n${INDENT}${barOf(output)}`));
  output.write(output.paint('bold', label.padEnd(LABEL_WIDTH)) + barOf(output));
  for (const piece of textPieces(text.trimEnd())) {
    write(plain.push(piece));
    await output.drain();
  }
  write(plain.flush());
  output.endLine();
}

function itemLines(output: Output, items: Item[]) {
  const subjects = items.map(({ from, subject = '' }) => oneLine(from ? `${from} → ${subject}` : subject));
  const column = subjects.reduce(
    (widest, { length }) => (length > MAX_COLUMN ? widest : Math.max(widest, length)),
    0,
  );
  return items.flatMap(({ mark, note = '', tone }, index) => {
    const subject = subjects[index]!;
    const lead = mark ? `${toned(output, MARKS[mark], mark)} ` : '';
    const remark = (text: string) =>
      tone || !subject ? toned(output, tone, text) : output.paint('dim', text);
    if (!note) return lead + subject;
    if (!subject) return output.wrap(oneLine(note), LABEL_WIDTH).map(remark);
    const padded = subject.padEnd(column);
    if (LABEL_WIDTH + padded.length + note.length + 4 < output.columns)
      return `${lead}${padded}  ${remark(oneLine(note))}`;
    return [
      lead + subject,
      ...output.wrap(oneLine(note), LABEL_WIDTH + 2).map((line) => `  ${remark(line)}`),
    ];
  });
}
