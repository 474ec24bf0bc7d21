import { useState } from 'react';
import type { DiffSubject } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { BlobImage } from '../ui/blob-image.tsx';

// An SVG is text, and shows as a patch.
const IMAGE_NAME = /\.(png|jpe?g|gif|webp|avif|bmp|ico)$/i;
export const isImage = (path: string) => IMAGE_NAME.test(path);

function ImageSide({
  subject,
  path,
  side,
}: {
  subject: DiffSubject;
  path: string;
  side: 'before' | 'after';
}) {
  const { value: blob, error } = useLoaded([subject, path, side], () => api.fileSide(subject, path, side));
  const [size, setSize] = useState<string | null>('');
  return (
    <figure className="min-w-0 p-3">
      <figcaption className="caption mb-2 flex justify-between">
        {t(`review.${side}`)}
        <span className="font-normal">{size}</span>
      </figcaption>
      <div className="grid h-52 place-items-center rounded-md bg-[repeating-conic-gradient(var(--color-wash)_0_25%,transparent_0_50%)] bg-size-[16px_16px] text-soft">
        {blob && size !== null ? (
          <BlobImage
            blob={blob}
            alt={`${t(`review.${side}`)}: ${path}`}
            className="max-h-52 max-w-full"
            onLoad={({ currentTarget: image }) => setSize(`${image.naturalWidth} × ${image.naturalHeight}`)}
            onError={() => setSize(null)}
          />
        ) : (
          ((error && say(error.message)) ?? (blob === null ? t('review.absent') : blob && t('review.binary')))
        )}
      </div>
    </figure>
  );
}

export const ImageSides = (file: { subject: DiffSubject; path: string }) => (
  <div className="grid grid-cols-2 divide-x border-t">
    <ImageSide {...file} side="before" />
    <ImageSide {...file} side="after" />
  </div>
);
