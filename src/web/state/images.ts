import { createStore, delMany, get, keys, set } from 'idb-keyval';
import type { Attachment } from '../../client/index.ts';

// Drafts name their images by id. The bytes would overflow `localStorage`.
const stored = createStore('chimera.images.v1', 'images');
/** Those that the browser had no room for. They can still be sent from this window. */
const unstored = new Map<string, Blob>();
/** Another window may be about to put a newer one in its draft. */
const GRACE_MS = 60_000;

export async function keepImage(file: Blob) {
  const id = `${Date.now()} ${Math.random()}`;
  // A `File` stops being readable when the file on the disk changes.
  const copy = new Blob([await file.arrayBuffer()], { type: file.type });
  await set(id, copy, stored).catch(() => unstored.set(id, copy));
  return id;
}

export const readImage = async (id: string) => unstored.get(id) ?? get<Blob>(id, stored);

export async function dropImages(ids: string[]) {
  for (const id of ids) unstored.delete(id);
  await delMany(ids, stored).catch(() => {});
}

export async function dropImagesOtherThan(used: string[]) {
  const old = (await keys<string>(stored)).filter((id) => Number.parseInt(id) < Date.now() - GRACE_MS);
  await dropImages(old.filter((id) => !used.includes(id)));
}

export function toAttachment(image: Blob) {
  return new Promise<Attachment>((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener('load', () =>
      resolve({
        type: 'image',
        media_type: image.type,
        data: (reader.result as string).split(',')[1],
      } as Attachment),
    );
    reader.addEventListener('error', () => reject(reader.error));
    reader.readAsDataURL(image);
  });
}
