import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { PathReason } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { InlineCode } from '../ui/inline-code.tsx';

const FIRST_ITEMS = 5;
const TITLE_TONES = { plain: 'text-soft', warn: 'text-warn', bad: 'text-bad' };

interface Props {
  icon: LucideIcon;
  title: string;
  tone?: keyof typeof TITLE_TONES;
  items: (PathReason | string)[];
  children?: ReactNode;
}

/** A titled list on a receipt. With nothing to list, it is absent. */
export function Findings({ icon: Icon, title, tone = 'plain', items, children }: Props) {
  const [limit, setLimit] = useState(FIRST_ITEMS);
  if (items.length === 0) return null;
  return (
    <div className={`px-3 py-2 ${tone === 'bad' ? 'bg-bad/5' : tone === 'warn' ? 'bg-warn/5' : ''}`}>
      <p className={`flex gap-2 font-medium ${TITLE_TONES[tone]}`}>
        <Icon className="mt-0.75" />
        {title}
      </p>
      <div className="pl-5.5">
        <ul>
          {items.slice(0, limit).map((item, index) => (
            <li key={index} className="mt-0.5 wrap-anywhere">
              {typeof item === 'string' ? (
                item
              ) : (
                <>
                  <code className="mr-2 text-xs">{item.path}</code>{' '}
                  <span className="text-soft">
                    <InlineCode text={say(item.reason)} />
                  </span>
                </>
              )}
            </li>
          ))}
        </ul>
        {items.length > limit && (
          <button type="button" className="caption mt-1 hover:text-ink" onClick={() => setLimit(limit * 20)}>
            {t('common.more', { count: items.length - limit })}
          </button>
        )}
        {children}
      </div>
    </div>
  );
}
