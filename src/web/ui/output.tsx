import { useState } from 'react';
import { t } from '../i18n/language.ts';
import { Button } from './button.tsx';
import { Scroller } from './scroller.tsx';
import { inWrittenOrder } from './direction-overrides.ts';

const FIRST_CHARACTERS = 50_000;

/** Text from a program, as it is. Very long text opens in steps, since laying it out would stall the page. */
export function Output({ text, className = '' }: { text: string; className?: string }) {
  const [limit, setLimit] = useState(FIRST_CHARACTERS);
  return (
    <Scroller className={`max-h-64 bg-side px-3 py-2 ${className}`}>
      <pre className="text-xs wrap-anywhere whitespace-pre-wrap text-ink">
        {inWrittenOrder(text.slice(0, limit)).replace(/^\n+/, '').trimEnd()}
      </pre>
      {text.length > limit && (
        <Button className="mt-2" onClick={() => setLimit(limit * 4)}>
          {t('common.showMore')}
        </Button>
      )}
    </Scroller>
  );
}
