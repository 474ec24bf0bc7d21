import { Shield, ShieldAlert, ShieldCheck } from 'lucide-react';
import type { ErrorInfo, TurnPosture } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { sayPosture } from '../i18n/posture.ts';
import { sayError } from '../i18n/server/say.ts';
import { InlineCode } from '../ui/inline-code.tsx';

interface Props {
  value?: TurnPosture;
  /** Whom it holds for, where there are several. */
  names?: string;
  error?: ErrorInfo;
  fresh: boolean;
}

/** The line of an earlier choice only holds the place, unseen, until the new one comes. */
export function PostureLine({ value, names, error, fresh }: Props) {
  const Icon = error ? ShieldAlert : value?.sandbox.active ? ShieldCheck : Shield;
  return (
    <p
      role="note"
      aria-label={t('composer.posture')}
      className={`flex min-h-4.5 gap-1.5 px-1 text-xs @max-lg:text-[11px]/4 ${error ? 'text-warn' : 'text-soft'} ${fresh && (value || error) ? '' : 'invisible'}`}
    >
      <Icon className="mt-0.5" />
      <span className="min-w-0 wrap-anywhere">
        {error ? (
          <InlineCode text={sayError(error)} />
        ) : (
          value && `${names ? `${names}: ` : ''}${sayPosture(value)}`
        )}
      </span>
    </p>
  );
}
