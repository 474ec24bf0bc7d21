import type { PathReason } from '../../contract/error.ts';
import type { GitChange } from '../../contract/undo.ts';

export type Tone = 'good' | 'bad' | 'warn';

/** A part of a report, before it is set for a terminal or as Markdown. Any of its text may come from an agent. */
export interface Section {
  label: string;
  tone?: Tone;
  summary: string;
  items?: Item[];
  /** A program's output. */
  output?: string;
}

export interface Item {
  /** One letter or sign. */
  mark?: string;
  /** A path, a command or a name, to be shown exactly. */
  subject?: string;
  /** The path that `subject` was renamed from. */
  from?: string;
  note?: string;
  tone?: Tone;
}

// Intl.NumberFormat would cost every turn some ten milliseconds to load.
export const grouped = (number: number) => String(number).replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, noun: string) => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;

export const joined = (...parts: (string | false | null | undefined | 0)[]) =>
  parts.filter(Boolean).join(' · ');

export const pathItems = (entries: PathReason[]): Item[] =>
  entries.map(({ path, reason }) => ({ subject: path, note: reason }));

/** No section where there are no items. */
export const listing = (label: string, tone: Tone | undefined, summary: string, items: Item[]): Section[] =>
  items.length > 0 ? [{ label, tone, summary, items }] : [];

export const gitSection = (changes: GitChange[]) =>
  listing(
    'Git',
    undefined,
    '',
    changes.map(({ repository, summary }) => ({
      subject: repository === '.' ? '' : repository,
      note: summary,
    })),
  );

/** At most `limit` items. Those with a tone are the last to be left out. */
export function shortened(items: Item[], limit: number): Item[] {
  if (items.length <= limit + 1) return items;
  const shown = new Set(
    [...items.filter(({ tone }) => tone), ...items.filter(({ tone }) => !tone)].slice(0, limit),
  );
  return [...items.filter((item) => shown.has(item)), { note: `and ${grouped(items.length - limit)} more` }];
}

export const lastLines = (text: string, limit: number) => {
  const lines = text.trimEnd().split('\n');
  if (lines.length <= limit) return lines;
  return [`… ${counted(lines.length - limit, 'earlier line')}`, ...lines.slice(-limit)];
};
