import { X } from 'lucide-react';
import { type ReactNode, useEffect, useRef } from 'react';
import { create } from 'zustand';
import { t } from '../i18n/language.ts';
import { Button } from './button.tsx';

const useDialog = create<{ dialog: ReactNode }>(() => ({ dialog: null }));

export const openDialog = (dialog: ReactNode) => useDialog.setState({ dialog });
export function closeDialog() {
  // Closed before it is removed, so that the browser gives the focus back.
  document.querySelector('dialog')?.close();
  openDialog(null);
}
export const OpenDialog = () => useDialog().dialog;

interface ModalProps {
  label: string;
  wide?: boolean;
  /** It holds text that closing would lose, so a click beside it does not close it. */
  unsaved?: boolean;
  children: ReactNode;
}

/** The browser's own modal, which traps the focus and closes on Escape. */
export function Modal({ label, wide, unsaved, children }: ModalProps) {
  const element = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>('[data-autofocus]')?.focus();
  }, []);
  return (
    <dialog
      ref={element}
      aria-label={label}
      closedby={unsaved ? 'closerequest' : 'any'}
      onCancel={closeDialog}
      className={`floating mx-auto mt-[10vh] max-h-[82vh] w-[calc(100vw-1.5rem)] flex-col overflow-hidden text-ink backdrop:bg-scrim open:flex ${wide ? 'max-w-4xl' : 'max-w-xl'}`}
    >
      {children}
    </dialog>
  );
}

export function Dialog({ actions, children, ...modal }: ModalProps & { actions?: ReactNode }) {
  return (
    <Modal {...modal}>
      <div className="flex items-center justify-between gap-2 pt-2.5 pr-2.5 pb-1.5 pl-4">
        <h2 className="text-base font-semibold">{modal.label}</h2>
        <Button look="quiet" icon={X} label={t('common.close')} onClick={closeDialog} />
      </div>
      <div className="flex min-h-0 flex-col gap-3 overflow-y-auto px-4 pt-1 pb-4 *:shrink-0">{children}</div>
      {actions && (
        <div className="flex flex-wrap justify-end gap-2 border-t bg-wash px-4 py-2.5">{actions}</div>
      )}
    </Modal>
  );
}

interface ConfirmProps {
  title: string;
  text: string;
  action: string;
  look?: 'danger' | 'solid';
  onConfirm(): void;
  children?: ReactNode;
}

export function Confirm({ title, text, action, look = 'danger', onConfirm, children }: ConfirmProps) {
  function confirm() {
    closeDialog();
    onConfirm();
  }
  return (
    <Dialog
      label={title}
      actions={
        <>
          <Button data-autofocus onClick={closeDialog}>
            {t('common.cancel')}
          </Button>
          <Button look={look} onClick={confirm}>
            {action}
          </Button>
        </>
      }
    >
      <p className="wrap-anywhere text-soft">{text}</p>
      {children}
    </Dialog>
  );
}
