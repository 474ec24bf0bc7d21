import { X } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { readAgain } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { reportFailure } from '../ui/toast.tsx';

/** What the user has allowed in a workspace for good, with a way back. */
export function RememberedAllowances({ workspace }: { workspace: string }) {
  const { value: lines = [] } = useLoaded(workspace, () => api.allowances(workspace));
  if (lines.length === 0) return null;
  return (
    <section aria-label={t('options.allowed')}>
      <h3 className="font-medium">{t('options.allowed')}</h3>
      <ul>
        {lines.map((allow) => (
          <li key={allow} className="flex items-center gap-2">
            <code className="min-w-0 flex-1 text-xs wrap-anywhere">{allow}</code>
            <Button
              look="quiet"
              icon={X}
              label={t('options.disallow', { allow })}
              onClick={() => api.forgetAllowance({ workspace, allow }).then(readAgain, reportFailure)}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}
