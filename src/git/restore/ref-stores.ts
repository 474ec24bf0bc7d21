// What has to happen to a ref store as a whole before its refs can go back one by one.
import { STORE_ITEM } from '../items.ts';
import { type RefStore, samePackedFiles } from '../refs/store.ts';
import type { Rewind } from './rewind.ts';

/** Gives whether the folder's refs can then go back one by one. */
export async function prepareStore(rewind: Rewind, folder: string) {
  const [left, wanted, found] = await rewind.stores(folder);
  if (wanted.isReadable && mend(rewind, left, wanted, found)) return true;
  if (left.isReadable && wanted.isReadable && found.isReadable) {
    if (left.format !== wanted.format) await convert(rewind, found);
    return true;
  }
  const isMended = !left.isReadable && !rewind.isOpen(STORE_ITEM);
  if (isMended) return wanted.isReadable && found.isReadable;
  const reason = found.isReadable
    ? 'The saved copy of these refs is damaged, so refs, HEAD and the index stay as they are.'
    : 'These refs are damaged, so refs, HEAD and the index stay as they are. Repair them, then try again.';
  if (rewind.span.changes.some(({ role }) => role === 'ref' || role === 'index'))
    rewind.keep(`${folder}/reftable`, reason);
  return false;
}

/**
 * Git refuses to work with a damaged `packed-refs` or reftable, so the sound one comes back whole. So does a
 * `packed-refs` that the span repaired, since its malformed lines cannot be written one by one.
 */
function mend(rewind: Rewind, left: RefStore, wanted: RefStore, found: RefStore) {
  if (!found.damaged && !wanted.damaged) return false;
  if (!samePackedFiles(found, left) || samePackedFiles(found, wanted) || !rewind.takes(STORE_ITEM))
    return false;
  const packed = new Set([...found.packedPaths(), ...wanted.packedPaths()]);
  for (const path of packed) rewind.put(path, wanted.tree.entry(path));
  // Loose refs that the span packed.
  for (const path of wanted.paths()) if (!found.tree.entry(path)) rewind.put(path, wanted.tree.entry(path));
  return true;
}

/** Where the span changed the format and the config has gone back, every ref moves to the format that it names. */
async function convert(rewind: Rewind, found: RefStore) {
  const format = await rewind.now.configuredFormat();
  if (found.format === format) return;
  rewind.takes(STORE_ITEM);
  const logs = new Map<string, string | undefined>();
  for (const name of found.logVersions.keys()) logs.set(name, await found.log(name));
  const empty = await rewind.now.emptyStore(found.folder, format);
  for (const path of found.paths()) rewind.remove(path);
  for (const [path, version] of await empty.write({ refs: new Map(found.refs), logs }, found))
    rewind.put(path, version);
}
