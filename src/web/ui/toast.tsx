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

export function Toasts() {
  const { toasts } = useToasts();
  return (
    <div aria-live="polite" className="fixed top-23 right-3 z-50 grid w-88 max-w-[calc(100vw-1.5rem)] gap-2">
      {toasts.map((toast) => (
        <div key={keyOf(toast)} className="floating flex items-start gap-1 p-2 pl-3.5">
          <div className="min-w-0 flex-1 py-1 wrap-anywhere">
            <p className={`font-medium ${toast.failed ? 'text-bad' : ''}`}>{toast.title}</p>
            {toast.detail && (
              <p className="text-soft">
                <InlineCode text={toast.detail} />
              </p>
            )}
          </div>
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
        </div>
      ))}
    </div>
  );
}
