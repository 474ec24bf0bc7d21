import { ifPresent } from '../../platform/real-path.ts';
import { childPath, readNames, systemPath } from '../../snapshots/names.ts';
import { isAtOrBelow } from '../../snapshots/version.ts';
import { type Capture, stateAt } from './capture.ts';
import type { FileState } from './journal.ts';
import { lstatOf, type Place, placeBelow, type Target } from './places.ts';
import type { RunningCall } from './running-call.ts';

export interface FolderMove {
  call: RunningCall;
  routes: [from: Target, to: Target][];
}

/** The writes that have not ended. Those in a renamed folder end at its old place, and go on at its new one. */
interface Unended<Write> {
  writes: ReadonlyMap<string, Write>;
  end(write: Write, state: FileState, from: Place): void;
  inherit(target: Target): void;
}

export const hasLeft = ({ onHost, stat }: Target) => lstatOf(onHost)?.ino !== stat?.ino;

/** Records a renamed folder as the removal and the arrival of everything in it. */
export function recordFolderMove<Write extends { awaitsClose: boolean }>(
  routes: FolderMove['routes'],
  capture: Capture,
  open: Unended<Write>,
) {
  const [source, destination] = routes[0]!;
  const [isDone, isPlain] = [hasLeft(source), routes.length === 1 && !destination.stat];
  const isOpenInside = open.writes.keys().some((path) => isAtOrBelow(source.path, path));
  const isCarried = isDone && isPlain && !isOpenInside && capture.canCarry(destination);
  for (const { path } of isCarried ? [source, destination] : [])
    capture.journal.add('carried', path, stateAt(source, source.stat));
  const moved = isDone && !isCarried ? routes.flatMap(([from, to]) => [...entriesMoved(from, to)]) : [];
  const stillOpen = new Set<string>();
  for (const { from, to, state } of moved.toReversed()) {
    const write = open.writes.get(from.path);
    if (write?.awaitsClose) stillOpen.add(to.path);
    if (!write) capture.add('begin', to, state, { path: from.path });
    else open.end(write, state, to);
    if (write) capture.journal.add('begin', from.path, state);
    capture.journal.add('end', from.path);
  }
  for (const { to, state } of moved) {
    const replaced =
      to.path === destination.path && routes.length === 1 ? stateAt(to, destination.stat) : null;
    if (stillOpen.has(to.path)) open.inherit({ ...to, stat: undefined });
    else {
      capture.journal.add('begin', to.path, replaced);
      capture.journal.add('end', to.path, state);
    }
  }
  for (const { path } of [source, destination]) capture.journal.add('moved', path);
}

/** `to` and all below it, each with its former place. */
function* entriesMoved(
  from: Place,
  to: Place,
  rest = '',
): Generator<{ from: Place; to: Place; state: FileState }> {
  const place = placeBelow(to, rest);
  const state = stateAt(place, lstatOf(place.onHost));
  if (state) yield { from: placeBelow(from, rest), to: place, state };
  if (state?.type !== 'folder') return;
  for (const name of ifPresent(() => readNames(systemPath(place.onHost))) ?? [])
    yield* entriesMoved(from, to, childPath(rest, name));
}
