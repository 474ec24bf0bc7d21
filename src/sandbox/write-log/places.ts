import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { childPath, nameFromBytes, systemPath } from '../../snapshots/names.ts';

/** A logged file. */
export interface Place {
  /** As a snapshot spells it. */
  path: string;
  onHost: string;
}

/** A folder whose files are logged: the workspace, or a git folder outside it. */
export interface Root extends Place {
  inSandbox: string;
}

/** A place with what is there now. */
export interface Target extends Place {
  stat: Stats | undefined;
}

/** `rest` is a relative path, or ''. */
export const placeBelow = ({ path, onHost }: Place, rest: string): Place =>
  rest ? { path: childPath(path, rest), onHost: `${onHost}/${rest}` } : { path, onHost };

export const lstatOf = (path: string) =>
  ifPresent(() => lstatSync(systemPath(path), { throwIfNoEntry: false }));

export const linkTarget = (path: string) => nameFromBytes(readlinkSync(systemPath(path), 'buffer'));
