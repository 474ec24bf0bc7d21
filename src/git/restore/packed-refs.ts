import { sameEntry } from '../../snapshots/entry.ts';
import { itemKey } from '../changes.ts';
import { isSound } from '../packed-format.ts';
import type { Rewind } from './rewind.ts';

/**
 * Git refuses to work with a malformed `packed-refs`, whatever the loose refs say, so the sound one comes back
 * whole. So does a malformed one that the turn repaired, since its refs cannot be written one by one.
 */
export async function mendPackedRefs(rewind: Rewind, undoing: boolean) {
  const { from, to, now } = rewind;
  const path = now.shared('packed-refs');
  const found = now.tree.entry(path);
  if (!sameEntry(found, from.tree.entry(path)) || sameEntry(found, to.tree.entry(path))) return;
  const isMalformed = !isSound(await now.text(path)) || (undoing && !isSound(await to.text(path)));
  if (!isMalformed || !rewind.takes(itemKey('ref', 'packed-refs'))) return;
  rewind.put(path, to.tree.entry(path));
  // These were loose, and the turn packed them.
  for (const [name, value] of await to.refs())
    if (to.tree.entry(now.shared(name)) && !now.tree.entry(now.shared(name)))
      await rewind.putText(now.shared(name), `${value}\n`);
}
