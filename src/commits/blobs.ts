import { linesOfBytes } from '../platform/text/line-diff.ts';
import { nameToBytes } from '../snapshots/names.ts';
import type { Snapshots } from '../snapshots/snapshots.ts';
import { bytesOf, MAX_TEXT_BYTES, type Version } from '../snapshots/version.ts';
import { carryLines, holdsChange } from './carry-lines.ts';
import { type Blob, type Repository, sameBlob } from './repository.ts';

const LINK = '120000';
export const SUBMODULE = '160000';
export const MIXED = Symbol('mixed');

export type BlobChange = Record<'before' | 'after', Blob | null>;
export type BlobTools = Awaited<ReturnType<typeof blobTools>>;

/** Changes are carried between files as git stores them, so that line ends and filters make no difference. */
export async function blobTools(repository: Repository, snapshots: Snapshots) {
  const hasModes = (await repository.lookUp(['config', '--type=bool', 'core.fileMode'])) !== 'false';
  const unfiltered = new Set<string>();

  /** null for anything but text. */
  async function lines(blob: Blob | null) {
    if (!blob) return [];
    if (blob.mode === LINK || blob.mode === SUBMODULE) return null;
    const bytes = await repository.read(blob);
    return bytes.length > MAX_TEXT_BYTES ? null : linesOfBytes(bytes);
  }

  return {
    lines,
    /** Asks once which of these paths have no filter. Git stores such a file as it is, unless it has a carriage return. */
    async learnFilters(paths: string[]) {
      const input = nameToBytes(paths.map((path) => `${path}\0`).join(''));
      const answers = await repository.fields(
        ['check-attr', '-z', '--stdin', 'filter', 'ident', 'working-tree-encoding'],
        { input },
      );
      for (const path of paths) unfiltered.add(path);
      for (let at = 0; at < answers.length; at += 3)
        if (answers[at + 2] !== 'unspecified') unfiltered.delete(answers[at]!);
    },
    /** `likely` saves a run of git where the file is that blob byte for byte. */
    async of(path: string, version: Version, likely?: Blob | null): Promise<Blob | null> {
      if (version?.type === 'link') return { mode: LINK, id: repository.write(nameToBytes(version.target)) };
      if (version?.type !== 'file') return null;
      const bytes = await bytesOf(snapshots, version);
      let id = repository.idOf(bytes);
      if (id !== likely?.id)
        id =
          unfiltered.has(path) && !bytes.includes('\r')
            ? repository.write(bytes)
            : await repository.writeFiltered(bytes, path);
      return { mode: hasModes && version.mode & 0o100 ? '100755' : '100644', id };
    },

    /** `target` with a change made on it. */
    async carry({ before, after }: BlobChange, target: Blob | null): Promise<Blob | null | typeof MIXED> {
      if (sameBlob(before, after) || sameBlob(target, after)) return target;
      if (!after || sameBlob(target, before)) return after;
      if (!target) return MIXED;
      const mode = before && before.mode !== after.mode ? after.mode : target.mode;
      if ([before, after, target].some((blob) => blob?.mode === LINK || blob?.mode === SUBMODULE))
        return MIXED;
      if (target.id === after.id || target.id === before?.id) return { mode, id: after.id };
      if (before?.id === after.id) return { mode, id: target.id };
      const [old, changed, other] = await Promise.all([before, after, target].map(lines));
      if (!old || !changed || !other) return MIXED;
      if (!before) return holdsChange(old, changed, other) ? target : MIXED;
      const text = carryLines(old, changed, other);
      return text === null ? MIXED : { mode, id: repository.write(Buffer.from(text, 'latin1')) };
    },
  };
}
