import type { GitChange, UndoRequest } from '../contract/undo.ts';
import type { RestorePlan } from '../git/restore/plan.ts';
import { sameEntry } from '../snapshots/entry.ts';
import { childPath, diskPath, parentPath } from '../snapshots/names.ts';
import type { SnapshotId, Snapshots } from '../snapshots/snapshots.ts';
import { conflictVersion } from './conflict-version.ts';
import { databaseFiles } from './databases.ts';
import { explain, gitLockReason } from './disk/preconditions.ts';
import type { Journal, Mark } from './journal.ts';
import type { Origin } from './build-output-times.ts';
import { PlannedTree } from './planned-tree.ts';
import { mergeMove } from './merge.ts';
import { findWriters } from './disk/open-files.ts';
import {
  type ChangeRequest,
  composedFolder,
  type Move,
  pathsBelow,
  snapshotTree,
  type Tree,
  type Version,
} from '../snapshots/version.ts';
import { sentence } from '../platform/sentence.ts';

export interface Granted extends Move {
  /** It overwrote a later edit. */
  forced: boolean;
  /** It was not requested for, but another path needs it. */
  implied?: boolean;
}

export interface Circumstances {
  /** Gives the mode of a folder that has to be made again. */
  model: Tree;
  /** The highest folder that may be made: the root, or a git folder outside it. */
  top?: string;
  /** Whether a collision on this path is passed over: an ignored file that nobody asked about. */
  yields(path: string): Promise<boolean>;
}

interface Proposal extends Granted {
  request: ChangeRequest;
  blended?: boolean;
  clash?: string;
}

/** Everything that an undo or redo will do and report, decided before anything is written. */
export class Plan implements RestorePlan {
  readonly snapshots: Snapshots;
  readonly saved: SnapshotId;
  readonly planned: PlannedTree;
  readonly onConflict: NonNullable<UndoRequest['on_conflict']>;
  readonly kept = new Map<string, string>();
  readonly failed = new Map<string, string>();
  readonly conflicts = new Map<string, { reason: string; target: Version }>();
  /** The conflicts that are overwritten. If there is another, which the user has not seen, they are reported too. */
  readonly overwritten: Plan['conflicts'] = new Map();
  readonly #seen: Set<string> | undefined;
  readonly merged = new Set<string>();
  /** By path: for each turn whose request was withdrawn, the mark that says it has nothing left to do there. */
  readonly withdrawn = new Map<string, ((standing: Version) => Mark)[]>();
  /** What could not be read, and can once it has its mode back. */
  readonly reopened = new Set<string>();
  readonly git: { change: GitChange; needs: string }[] = [];
  marks: Mark[] = [];
  targets: Journal['targets'] = [];
  /** For each set of changes in the plan: what tells a build's output from its source. */
  readonly origins: Origin[] = [];
  constructor(
    snapshots: Snapshots,
    saved: SnapshotId,
    { on_conflict = 'abort', seen }: Pick<UndoRequest, 'on_conflict' | 'seen'>,
  ) {
    this.snapshots = snapshots;
    this.saved = saved;
    this.planned = new PlannedTree(snapshotTree(snapshots, saved));
    this.onConflict = on_conflict;
    this.#seen = seen && new Set(seen);
  }

  /** Puts into the planned what can be had of `requests`, with the folders that it takes. The rest is reported. */
  async grant(requests: ChangeRequest[], circumstances: Circumstances): Promise<Map<string, Granted>> {
    const proposals = new Map<string, Proposal>();
    for (const request of requests.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
      try {
        proposals.set(request.path, await this.#propose(request));
      } catch (error) {
        this.failed.set(request.path, explain(error));
      }
    }
    await this.#settleCollisions(requests, proposals, circumstances);
    for (const proposal of [...proposals.values()].reverse()) {
      if (!proposals.has(proposal.request.path)) continue;
      await this.#emptyFolder(proposal, proposals, circumstances);
      if (proposal.to && !proposals.has(proposal.request.path))
        this.#withdrawDatabase(proposal.request, proposals);
    }
    for (const proposal of proposals.values()) await this.#makeParents(proposal, proposals, circumstances);

    for (const [path, { request, to, blended, forced }] of proposals) {
      this.planned.set(path, to, { unit: request.unit, git: request.git });
      if (blended && !forced) this.merged.add(path);
    }
    return proposals;
  }

  async #propose(request: ChangeRequest): Promise<Proposal> {
    const from = this.planned.entry(request.path);
    const proposal: Proposal = { request, from, to: from, forced: false, blended: false, clash: undefined };
    if (from?.type === 'uncovered' && from.was !== 'other') {
      const to = request.moves.at(-1)?.to;
      // Giving back its mode loses nothing, and may be all that keeps it from being read.
      if (to?.type === from.was && to.mode !== from.mode) proposal.to = { ...from, mode: to.mode };
      if (proposal.to === from)
        throw new Error(
          `What is there cannot be saved first (${from.reason}). Move it away, then try again.`,
        );
      return proposal;
    }
    for (const move of request.moves) {
      const merged = await mergeMove(this.snapshots, proposal.to, move, { blends: !request.unit });
      if ('clash' in merged)
        Object.assign(proposal, { to: move.to, clash: request.fleeting ? undefined : merged.clash });
      else Object.assign(proposal, { to: merged.version, blended: proposal.blended || merged.blended });
    }
    if (changes(proposal)) proposal.clash ??= request.clash;
    // A pipe or socket cannot be made again.
    if (proposal.to?.type === 'uncovered' && proposal.to !== from) proposal.to = null;
    return proposal;
  }

  /** Withdraws each unit, or lone path, that is in use or collides with a later edit. */
  async #settleCollisions(
    requests: ChangeRequest[],
    proposals: Map<string, Proposal>,
    circumstances: Circumstances,
  ) {
    const groups = [...Map.groupBy(requests, (request) => request.unit ?? request).values()].filter((group) =>
      group.some(({ path }) => !proposals.has(path) || changes(proposals.get(path)!)),
    );
    const writers = this.#writersOf(groups.flat().map(({ path }) => path));
    for (const group of groups) {
      const members = group.flatMap(({ path }) => proposals.get(path) ?? []);
      const affected = members.filter(changes);
      const clash = members.find((member) => member.clash)?.clash;
      const obstacle = group
        .values()
        .map(({ path, git }) =>
          proposals.has(path)
            ? writers.get(path) || (git && gitLockReason(this.snapshots.root, path))
            : this.failed.get(path),
        )
        .find(Boolean);
      // A log that has grown stays whether or not its writer stops.
      const staysAnyway = clash && !group[0]!.unit && (await circumstances.yields(group[0]!.path));
      if (obstacle && !staysAnyway)
        for (const { request } of affected) this.failed.set(request.path, obstacle);
      else if (!clash || (await this.#mayOverwrite(affected, clash, circumstances))) continue;
      for (const { path } of group) proposals.delete(path);
    }
  }

  /** A folder stands where one of its files belongs, so none of them goes back. */
  #withdrawDatabase({ path: blocked, unit, git }: ChangeRequest, proposals: Map<string, Proposal>) {
    for (const path of unit && !git ? databaseFiles(unit) : []) {
      const proposal = proposals.get(path);
      if (proposal && changes(proposal)) this.kept.set(path, sentence`It goes together with ${blocked}.`);
      proposals.delete(path);
    }
  }

  #writersOf(paths: string[]) {
    const files = paths.filter((path) => this.planned.disk.entry(path)?.type === 'file');
    const writers = findWriters(new Map(files.map((path) => [path, diskPath(this.snapshots.root, path)])));
    return new Map(
      writers
        .entries()
        .map(([path, writer]) => [
          path,
          sentence`${writer} has ${path} open for writing. Stop it, then try again.`,
        ]),
    );
  }

  /** Reports the collision, unless the user chose to overwrite. */
  async #mayOverwrite(proposals: Proposal[], reason: string, { yields }: Circumstances) {
    const passedOver = (await Promise.all(proposals.map(({ request }) => yields(request.path)))).some(
      Boolean,
    );
    const optional = proposals.every(({ request }) => request.optional);
    const overwrites =
      this.onConflict === 'overwrite' &&
      proposals.every(
        ({ request }) => this.#seen?.has(conflictVersion(this.planned.disk, request.path)) ?? true,
      );
    const list = overwrites ? this.overwritten : this.conflicts;
    for (const proposal of proposals) {
      const { path } = proposal.request;
      if (passedOver) this.kept.set(path, sentence`${reason} It is an ignored file, so it stays as it is.`);
      if (passedOver || optional) continue;
      proposal.forced ||= overwrites;
      if (!list.has(path)) list.set(path, { reason, target: proposal.to });
    }
    return !passedOver && !optional && overwrites;
  }

  /** A folder can go only when nothing stays in it. */
  async #emptyFolder(proposal: Proposal, proposals: Map<string, Proposal>, circumstances: Circumstances) {
    const { request, from, to } = proposal;
    if (from?.type !== 'folder' || to?.type === 'folder') return;
    const stays = (path: string) => proposals.get(path)?.to !== null;
    const staying = this.planned
      .names(request.path)
      .map((name) => childPath(request.path, name))
      .filter(stays);
    if (staying.length === 0) return;
    proposals.delete(request.path);
    if (to === null || request.quiet) {
      const explained = (path: string) =>
        proposals.has(path) || [this.kept, this.failed, this.conflicts].some((list) => list.has(path));
      const foreign = staying.some((path) => !explained(path) && this.planned.entry(path)?.type !== 'folder');
      if (foreign && !request.quiet && !request.git)
        this.kept.set(request.path, 'This folder holds files that were added afterwards.');
      return;
    }
    if (!(await this.#mayOverwrite([proposal], 'It is a folder that holds other files now.', circumstances)))
      return;
    const inside = [...pathsBelow(this.planned, request.path)].filter(stays);
    const unsaved = inside.find((path) => this.planned.entry(path)?.type === 'uncovered');
    const obstacle = unsaved
      ? sentence`${unsaved} cannot be saved first. Move it away, then try again.`
      : this.#writersOf(inside).values().next().value;
    if (obstacle) return void this.failed.set(request.path, obstacle);
    proposals.set(request.path, proposal);
    for (const path of inside) proposals.set(path, this.#implied({ ...request, path }, null, true));
  }

  /** Whatever is written needs real folders above it. */
  async #makeParents(proposal: Proposal, proposals: Map<string, Proposal>, circumstances: Circumstances) {
    const { request } = proposal;
    if (!proposal.to || !changes(proposal)) return;
    const missing: string[] = [];
    for (let folder = request.path; folder !== '' && folder !== circumstances.top;) {
      folder = parentPath(folder);
      const version = proposals.has(folder) ? proposals.get(folder)!.to : this.planned.entry(folder);
      if (version?.type === 'folder') break;
      missing.push(folder);
      if (!version) continue;
      const obstacle =
        version.type === 'uncovered'
          ? sentence`${folder} cannot be saved first.`
          : this.#writersOf([folder]).get(folder);
      if (obstacle) this.failed.set(request.path, obstacle);
      if (
        obstacle ||
        !(await this.#mayOverwrite([proposal], sentence`${folder} is no longer a folder.`, circumstances))
      )
        return void proposals.delete(request.path);
    }
    for (const path of missing) {
      const model = circumstances.model.entry(path);
      const folder = composedFolder(model?.type === 'folder' ? model.mode : 0o755);
      proposals.set(
        path,
        this.#implied({ path, moves: [], git: request.git }, folder, this.planned.entry(path) !== null),
      );
    }
  }

  #implied(request: ChangeRequest, to: Version, forced: boolean): Proposal {
    return { request, from: this.planned.entry(request.path), to, forced, implied: true };
  }
}

const changes = ({ from, to }: Move) => !sameEntry(from, to);
