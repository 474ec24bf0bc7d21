import { createHash } from 'node:crypto';
import { pathsBelow, type Tree, type Version } from '../snapshots/version.ts';

const contentOf = (version: Version) =>
  version?.type === 'file'
    ? [version.hash, version.mode]
    : version?.type === 'link'
      ? version.target
      : version?.type;

/** Changes whenever what an overwrite of `path` would replace does, so that consent covers only what was shown. */
export function conflictVersion(disk: Tree, path: string): string {
  const paths = disk.entry(path)?.type === 'folder' ? [path, ...pathsBelow(disk, path)] : [path];
  const held = JSON.stringify(paths.map((each) => [each, contentOf(disk.entry(each))]));
  return createHash('sha256').update(held).digest('hex').slice(0, 32);
}
