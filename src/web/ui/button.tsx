import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

const LOOKS = {
  solid: 'bg-ink text-page enabled:hover:opacity-85',
  outline: 'border border-edge bg-card shadow-card enabled:hover:bg-wash',
  quiet: 'text-soft enabled:hover:bg-press enabled:hover:text-ink data-popup-open:bg-press',
  danger: 'border border-bad/40 bg-card text-bad enabled:hover:bg-bad/8',
};

interface Props extends ComponentProps<'button'> {
  look?: keyof typeof LOOKS;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
}

export function Button({
  look = 'outline',
  icon: Icon,
  label,
  children,
  className = '',
  onClick,
  ...rest
}: Props) {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={`inline-flex h-7 shrink-0 items-center justify-center gap-1.5 rounded-md font-medium whitespace-nowrap transition-colors focus-visible:outline-offset-1 disabled:opacity-45 aria-disabled:pointer-events-none aria-disabled:opacity-45 ${children ? 'px-2.5' : 'w-7'} ${LOOKS[look]} ${className}`}
      // By the second click of a double click, Undo has become Redo, or the next request is in its place.
      onClick={(event) => event.detail < 2 && !rest['aria-disabled'] && onClick?.(event)}
      {...rest}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}
