import { FileLock } from 'lucide-react';
import type { Trust } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { readAgain } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { Confirm, openDialog } from '../ui/dialog.tsx';
import { FilePath } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';
import { reportFailure } from '../ui/toast.tsx';

function TrustDialog({
  workspace,
  trust: { path, content, digest, waiting },
}: {
  workspace: string;
  trust: Trust;
}) {
  return (
    <Confirm
      title={t('trust.title')}
      text={t('trust.text', { keys: waiting.join(', ') })}
      action={t('trust.accept')}
      look="solid"
      onConfirm={() => api.trust({ workspace, digest: digest! }).catch(reportFailure).then(readAgain)}
    >
      <FilePath path={path} />
      <Output text={content ?? ''} className="max-h-[45vh]! rounded-md border" />
    </Confirm>
  );
}

export function TrustNotice({ workspace, running }: { workspace: string; running: boolean }) {
  const { value: trust } = useLoaded([workspace, running], () => api.trustStatus(workspace));
  if (!trust || trust.trusted || trust.waiting.length === 0) return null;
  return (
    <div className="flex items-center gap-2 rounded-lg border bg-side p-1 pl-3">
      <FileLock className="text-warn" />
      <p className="flex-1">{t('trust.notice')}</p>
      <Button onClick={() => openDialog(<TrustDialog workspace={workspace} trust={trust} />)}>
        {t('trust.read')}
      </Button>
    </div>
  );
}
