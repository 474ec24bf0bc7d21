import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { create } from 'zustand';

// Kept outside the rows, which a virtual list drops when they scroll away.
export const useFolds = create<Record<string, boolean>>(() => ({}));

export function useFold(id: string, initiallyOpen = false) {
  const open = useFolds((folds) => folds[id]) ?? initiallyOpen;
  return [open, () => useFolds.setState({ [id]: !open })] as const;
}

export const FoldArrow = ({ open }: { open: boolean }) => (
  <ChevronRight className={`text-soft transition-transform ${open ? 'rotate-90' : ''}`} />
);

interface Props {
  id: string;
  summary: ReactNode;
  initiallyOpen?: boolean;
  className?: string;
  /** Without any, the summary is a plain line. */
  children?: ReactNode;
}

export function Fold({ id, summary, initiallyOpen, className = '', children }: Props) {
  const [open, toggle] = useFold(id, initiallyOpen);
  const line = `flex w-full min-w-0 items-center gap-2 text-left ${className}`;
  if (!children) return <div className={line}>{summary}</div>;
  return (
    <div>
      <button type="button" aria-expanded={open} onClick={toggle} className={`${line} hover:bg-wash`}>
        {summary}
        <FoldArrow open={open} />
      </button>
      {open && children}
    </div>
  );
}
