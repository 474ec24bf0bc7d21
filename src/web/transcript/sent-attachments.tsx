import { ImageOff } from 'lucide-react';
import type { SessionTurn } from '../../client/index.ts';
import { FileChip } from '../composer/attachments.tsx';
import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { BlobImage } from '../ui/blob-image.tsx';

function SentImage({ turnId, index }: { turnId: string; index: number }) {
  const { value: blob, error } = useLoaded([turnId, index], () => api.attachment(turnId, index));
  return (
    <span className="grid h-20 min-w-20 place-items-center overflow-hidden rounded-md border bg-card text-soft">
      {blob && <BlobImage blob={blob} alt={t('turn.sentImage')} className="max-h-20 max-w-48" />}
      {error && <ImageOff aria-label={t('turn.sentImage')} />}
    </span>
  );
}

export const SentAttachments = ({ turn }: { turn: SessionTurn }) => (
  <div className="mt-2 flex flex-wrap items-end gap-1.5 empty:hidden">
    {turn.attachments.map((attachment, index) =>
      attachment.type === 'file' ? (
        <FileChip key={index} path={attachment.path} />
      ) : (
        <SentImage key={index} turnId={turn.turn_id} index={index} />
      ),
    )}
  </div>
);
