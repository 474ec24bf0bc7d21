import { X } from 'lucide-react';
import { create } from 'zustand';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { describeFailure } from '../state/failure.ts';
import { Button } from './button.tsx';
import { InlineCode } from './inline-code.tsx';

interface Toast {
  title: string;
  detail?: string;
  failed?: boolean;
  /** Until it is closed. A failure always does. */
  stays?: boolean;
  open?(): void;
  /** The name of the button for `open`, if it does something else. */
  openLabel?: string;
}

const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));

const keyOf = ({ title, detail }: Toast) => `${title} ${detail}`;

const dismiss = (toast: Toast) =>
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter((other) => other !== toast) }));

/** Gives the function that removes it. */
export function showToast(toast: Toast) {
  useToasts.setState(({ toasts }) => ({
    toasts: [...toasts.filter((other) => keyOf(other) !== keyOf(toast)).slice(-2), toast],
  }));
  if (!toast.failed && !toast.stays) setTimeout(dismiss, 6000, toast);
  return () => dismiss(toast);
}

export function reportFailure(error: unknown) {
  const { message, fix } = describeFailure(error);
  showToast({ title: say(message), detail: say(fix), failed: true });
}

/** Toasts have a cell of the window's grid, so they cover nothing: below the sidebar if that is shown, else below the page. */
export function Toasts({ belowSidebar }: { belowSidebar: boolean }) {
  const { toasts } = useToasts();
  return (
    <div
      aria-live="polite"
      className={`row-start-2 grid gap-2 overflow-y-auto bg-side not-empty:border-t not-empty:p-2 ${belowSidebar ? 'col-start-1 max-h-[45vh] w-64 border-r' : 'z-40 col-start-2 max-h-[25vh]'}`}
    >
      {toasts.toReversed().map((toast) => (
        <div
          key={keyOf(toast)}
          className="floating flex flex-wrap items-start gap-x-1 p-1.5 pl-3 wrap-anywhere shadow-none!"
        >
          <p className={`min-w-0 flex-1 py-1 font-medium ${toast.failed ? 'text-bad' : ''}`}>{toast.title}</p>
          {toast.open && (
            <Button
              onClick={() => {
                toast.open?.();
                dismiss(toast);
              }}
            >
              {toast.openLabel ?? t('common.open')}
            </Button>
          )}
          <Button look="quiet" icon={X} label={t('common.close')} onClick={() => dismiss(toast)} />
          {toast.detail && (
            <p className="w-full pr-1.5 pb-1 text-soft">
              <InlineCode text={toast.detail} />
            </p>
          )}
        </div>
      ))}
    </div>
  );
}
