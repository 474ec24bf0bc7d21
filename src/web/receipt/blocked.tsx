import { Ban, Check } from 'lucide-react';
import { useState } from 'react';
import type { Blocked } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { api } from '../state/api.ts';
import { readAgain } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { CopyLine } from '../ui/copy.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { Findings } from './findings.tsx';

export function BlockedLine({ workspace, reason, allow }: Blocked & { workspace: string }) {
  const [remembered, setRemembered] = useState(false);
  async function remember() {
    await api.remember({ workspace, allow });
    setRemembered(true);
    readAgain();
  }
  return (
    <Findings icon={Ban} tone="warn" title={t('receipt.blocked')} items={[say(reason)]}>
      <div className="mt-2 flex flex-wrap items-center gap-2 *:first:min-w-48 *:first:flex-1">
        <CopyLine text={allow} />
        <Button
          icon={remembered ? Check : undefined}
          disabled={remembered}
          onClick={() => remember().catch(reportFailure)}
        >
          {t(remembered ? 'receipt.remembered' : 'receipt.remember')}
        </Button>
      </div>
    </Findings>
  );
}
