import type { Change } from '../contract/change.ts';
import type { DiskChange, Snapshots } from '../snapshots/snapshots.ts';
import { compileRegion } from '../sandbox/write-region.ts';
import { type AuthoredSpan, latestSnapshot, type TurnState } from './turn-state.ts';

const COLLAPSE_ABOVE = 1000;
/** A path that several wrote goes by the first of these among them. */
const PRECEDENCE: Change['by'][] = ['late', 'executor', 'unknown', 'verifier'];

export type AuthoredChange = DiskChange & Pick<Change, 'by'>;

/** Compares snapshots, each pair once. */
export class Comparisons {
  readonly #snapshots: Snapshots;
  readonly #known = new Map<string, Promise<DiskChange[]>>();

  constructor(snapshots: Snapshots) {
    this.#snapshots = snapshots;
  }

  between(before: string, after: string) {
    const key = `${before} ${after}`;
    if (!this.#known.has(key)) this.#known.set(key, this.#snapshots.compare(before, after));
    return this.#known.get(key)!;
  }

  /** The net effect of all the turn's spans, with who made each change. */
  async ofTurn(state: TurnState): Promise<AuthoredChange[]> {
    const authors = new Map<string, Change['by']>();
    for (const span of state.spans) {
      const authorOf = spanAuthors(span);
      for (const { path } of await this.between(span.before, span.after)) {
        const candidates = [authorOf(path), authors.get(path)];
        authors.set(
          path,
          PRECEDENCE.find((author) => candidates.includes(author))!,
        );
      }
    }
    const net = await this.between(state.before, latestSnapshot(state));
    return net
      .filter(({ path }) => authors.has(path))
      .map((change) => ({ ...change, by: authors.get(change.path)! }));
  }

  forget() {
    this.#known.clear();
  }
}

function spanAuthors(span: AuthoredSpan) {
  const [late, unknown] = [new Set(span.late), new Set(span.unknown)];
  return (path: string): Change['by'] =>
    late.has(path) ? 'late' : unknown.has(path) ? 'unknown' : span.author;
}

/** The changes as the receipt lists them. */
export async function listChanges(changes: AuthoredChange[], state: TurnState): Promise<Change[]> {
  const inRegion = await compileRegion(state.writeRegion);
  const mentioned = new Set(state.mentioned);
  const entry = ({ path, kind, by, ignored, binary, added, removed }: AuthoredChange): Change => ({
    path,
    kind,
    by,
    reported: mentioned.has(path),
    ignored,
    binary,
    added,
    removed,
    outside_write_region: (by === 'executor' || by === 'late') && !inRegion(path),
  });
  if (changes.length <= COLLAPSE_ABOVE) return changes.map(entry);

  const groups = Map.groupBy(changes, ({ ignoredFolder, path }) =>
    ignoredFolder ? `${ignoredFolder}/` : path,
  );
  return [...groups].map(([path, group]) =>
    path.endsWith('/') ? collapse(path.slice(0, -1), group.map(entry)) : entry(group[0]!),
  );
}

function collapse(path: string, inside: Change[]): Change {
  const { kind } = inside[0]!;
  return {
    path,
    kind: inside.every((change) => change.kind === kind) ? kind : 'modified',
    by: PRECEDENCE.find((author) => inside.some(({ by }) => by === author))!,
    reported: inside.every(({ reported }) => reported),
    ignored: true,
    binary: false,
    added: null,
    removed: null,
    outside_write_region: inside.some((change) => change.outside_write_region),
    count: inside.length,
  };
}
