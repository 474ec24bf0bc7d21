import { LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatNumber } from '../i18n/format.ts';
import { shownName } from './direction-overrides.ts';

export const TONES = {
  plain: 'bg-wash text-soft',
  good: 'bg-good/8 text-good',
  warn: 'bg-warn/8 text-warn',
  bad: 'bg-bad/8 text-bad',
  accent: 'bg-accent/8 text-accent',
};
export type Tone = keyof typeof TONES;

export function Badge({
  tone = 'plain',
  hint,
  children,
}: {
  tone?: Tone;
  hint?: string;
  children: ReactNode;
}) {
  return (
    <span
      title={hint}
      className={`shrink-0 rounded px-1.5 font-sans text-xs font-medium whitespace-nowrap ${TONES[tone]}`}
    >
      {children}
    </span>
  );
}

export const Spinner = () => <LoaderCircle className="animate-spin text-accent" />;

export const Keys = ({ children }: { children: string }) => (
  <kbd
    aria-hidden
    className="-mr-1 rounded bg-current/10 px-1 font-sans text-[11px]/4.5 font-normal max-sm:hidden"
  >
    {children}
  </kbd>
);

/** The folder gives way first, so that the file's name stays in sight. */
export function FilePath({ path }: { path: string }) {
  const cut = path.lastIndexOf('/', path.length - 2) + 1;
  return (
    <span title={shownName(path)} className="flex min-w-0 font-mono text-xs">
      <span className="truncate text-soft">{shownName(path.slice(0, cut))}</span>
      <span className="max-w-full shrink-0 truncate">{shownName(path.slice(cut))}</span>
    </span>
  );
}

export function LineCounts({ added, removed }: { added: number | null; removed: number | null }) {
  return (
    <span className="flex shrink-0 gap-1.5 font-mono text-xs font-normal">
      {!!added && <span className="text-good">+{formatNumber(added)}</span>}
      {!!removed && <span className="text-bad">−{formatNumber(removed)}</span>}
    </span>
  );
}
