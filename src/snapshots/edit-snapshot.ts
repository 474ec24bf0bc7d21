import { isAbsolute } from 'node:path';
import { type Entry, NO_STAMP, type Repository, type SnapshotId } from './entry.ts';
import { childPath } from './names.ts';
import { PIECE_BYTES, pieceList, sha256 } from './objects/hash.ts';
import { type ObjectKind, PackWriter } from './objects/packs.ts';
import { pacer } from './pausable.ts';
import { PendingSnapshot } from './scan/pending-snapshot.ts';
import type { SnapshotStore } from './store.ts';
import { type Branch, branchesOf } from './path-tree.ts';
import type { Version, WholeFolder } from './version.ts';

/** Stores `base` with `entries` put in. A folder keeps what is below it, and one that is missing on the way is made. */
export function editSnapshot(
  store: SnapshotStore,
  base: SnapshotId,
  entries: Map<string, Version>,
  candidates?: Repository[],
): Promise<SnapshotId> {
  return store.writing(async (prefix) => {
    using writer = new PackWriter(store.objects.packs, prefix);
    const added = new Set<string>();
    const keep = (content: Buffer, kind?: ObjectKind) => {
      const hash = sha256(content);
      if (!added.has(hash) && !store.objects.has(hash)) writer.add(hash, content, kind);
      added.add(hash);
      return hash;
    };
    const pending = new PendingSnapshot(store.trees, () => false);

    function edit(
      name: string,
      old: Entry | null,
      { value: version = old, below }: Branch<Version>,
    ): Entry | null {
      if (version && 'whole' in version) {
        const { whole: _, ...folder } = version as WholeFolder;
        return { ...folder, name };
      }
      const fills = () => below.values().some((branch) => branch.value !== null);
      if (version?.type !== 'folder' && !(version === old && fills()))
        return version && stored(name, version, keep);
      const children = new Map(pending.children(old).map((child) => [child.name, child]));
      for (const [childName, branch] of below) {
        const child = edit(childName, children.get(childName) ?? null, branch);
        if (child) children.set(childName, child);
        else children.delete(childName);
      }
      const sorted = [...children.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
      return pending.addFolder(
        name,
        version?.type === 'folder' ? version : { ...NO_STAMP, mode: 0o755 },
        sorted,
        false,
      );
    }

    const manifest = store.trees.manifest(base);
    const roots = { ...manifest.roots };
    const sealer = {
      keep: (record: Buffer) => keep(record, 'record'),
      settleMore: async () => {},
      pace: pacer(),
    };
    for (const [root, branch] of branchesOf(roots, entries))
      roots[root] = await pending.seal(edit('', roots[root] ?? null, branch), sealer);
    const entryAt = (path: string) => (entries.has(path) ? entries.get(path) : store.trees.entry(base, path));
    const repositories =
      candidates?.filter(
        ({ worktree, gitFolder }, at) =>
          candidates.findIndex((other) => other.gitFolder === gitFolder) === at &&
          entryAt(gitFolder) &&
          (isAbsolute(worktree) || entryAt(childPath(worktree, '.git'))),
      ) ?? manifest.repositories;
    const id = sealer.keep(Buffer.from(JSON.stringify({ ...manifest, roots, repositories })));
    await store.add({ packs: await writer.finish(), links: [] });
    store.record(id, store.isSound(base));
    return id;
  });
}

/** A composed file carries its own bytes, which become objects like any file's. */
function stored(name: string, version: NonNullable<Version>, keep: (content: Buffer) => string): Entry {
  if (!('base64' in version)) return { ...version, name };
  const { base64 = '', ...entry } = version;
  const bytes = Buffer.from(base64, 'base64');
  const hashes: string[] = [];
  for (let at = 0; at === 0 || at < bytes.length; at += PIECE_BYTES)
    hashes.push(keep(bytes.subarray(at, at + PIECE_BYTES)));
  if (hashes.length > 1) keep(pieceList(hashes));
  return { ...entry, name };
}
