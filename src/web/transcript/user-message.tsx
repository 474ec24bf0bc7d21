import type { ReactNode } from 'react';
import { t } from '../i18n/language.ts';
import { useFold } from '../ui/fold.tsx';

const SHORT_MESSAGE = /^(?:.{0,120}\n?){0,12}/u;

export function UserMessage({
  id,
  text,
  action,
  children,
}: {
  id: string;
  text: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  const [whole, toggle] = useFold(id);
  const start = SHORT_MESSAGE.exec(text)![0];
  const long = start.length < text.trimEnd().length;
  return (
    <div className="mt-6 mb-2 rounded-lg bg-press/70 px-3.5 py-2.5">
      {action}
      <p className="text-base wrap-anywhere whitespace-pre-wrap">
        {whole || !long ? text : `${start.trimEnd()}…`}
      </p>
      {long && (
        <button type="button" aria-expanded={whole} onClick={toggle} className="caption mt-1 hover:text-ink">
          {t(whole ? 'common.showLess' : 'common.showMore')}
        </button>
      )}
      {children}
    </div>
  );
}
