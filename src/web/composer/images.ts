import { useEffect, useEffectEvent } from 'react';
import { t } from '../i18n/language.ts';
import { editDraft, readDraft } from '../state/drafts.ts';
import { keepImage } from '../state/images.ts';
import { showToast } from '../ui/toast.tsx';

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const MAX_MEGABYTES = 20;

export async function attachImages(draftKey: string, files: File[]) {
  for (const file of files) {
    if (!IMAGE_TYPES.includes(file.type) || file.size > MAX_MEGABYTES * 1e6) {
      const detail = t('composer.imageRule', { megabytes: MAX_MEGABYTES });
      showToast({ title: t('composer.notAttached', { name: file.name }), detail, failed: true });
      continue;
    }
    const id = await keepImage(file);
    editDraft(draftKey, { images: [...readDraft(draftKey).images, id] });
  }
}

/** Takes files that are dropped anywhere in the window. The browser would leave the page to show them. */
export function useDroppedFiles(take: (event: DragEvent, transfer: DataTransfer) => void) {
  const onDrop = useEffectEvent((event: DragEvent) => event.dataTransfer && take(event, event.dataTransfer));
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    addEventListener(
      'dragover',
      (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault(),
      { signal },
    );
    addEventListener('drop', (event) => onDrop(event), { signal });
    return () => stop.abort();
  }, []);
}
