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
