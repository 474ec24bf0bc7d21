import type { ComponentProps } from 'react';
import { isComposing } from './option-list.tsx';

/** A field that keeps line breaks. As in the message box, Enter submits and Shift+Enter starts a line. */
export const TextBox = ({ className = '', ...rest }: ComponentProps<'textarea'>) => (
  <textarea
    rows={1}
    className={`block field-sizing-content max-h-[45vh] resize-none ${className}`}
    onKeyDown={(event) => {
      if (event.key !== 'Enter' || event.shiftKey || isComposing(event)) return;
      event.preventDefault();
      event.currentTarget.form?.requestSubmit();
    }}
    {...rest}
  />
);
