import type { GitChange, UndoRequest } from '../../contract/undo.ts';
import { sameEntry } from '../snapshot/entry.ts';
import { childPath, diskPath, parentPath } from '../snapshot/names.ts';
import type { SnapshotId, Workspace } from '../workspace.ts';
import { databaseFiles } from './databases.ts';
import { explain, gitLockReason } from './disk-checks.ts';
import { Draft } from './draft.ts';
import type { Journal, Mark } from './ledger.ts';
import { mergeMove } from './merge.ts';
import { findWriters } from './open-files.ts';
import { composedFolder, type Move, pathsBelow, snapshotTree, type Tree, type Version } from './version.ts';

/** What an undo or redo would like to happen to one path. */
export interface Wish {
  path: string;
  /** Made in this order, each merged with what the path holds. */
  moves: Move[];
  /** Wishes of one unit are all granted or none is, and are never merged by line. */
  unit?: string;
  git?: boolean;
  /** A folder that goes only if it ends up empty, with nothing said otherwise. */
  quiet?: boolean;
  /** A later change to it is nobody's work, and is overwritten. */
  fleeting?: boolean;
}

export interface Granted extends Move {
  /** It overwrote a later edit. */
  forced: boolean;
  /** It was not wished for, but another path needs it. */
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
  wish: Wish;
  blended?: boolean;
  clash?: string;
}

/** Everything that an undo or redo will do and report, decided before anything is written. */
export class Plan {
  readonly ws: Workspace;
  readonly saved: SnapshotId;
  readonly draft: Draft;
  readonly onConflict: NonNullable<UndoRequest['on_conflict']>;
  readonly kept = new Map<string, string>();
  readonly failed = new Map<string, string>();
  readonly conflicts = new Map<string, { reason: string; target: Version }>();
  readonly merged = new Set<string>();
  /** By path: for each turn whose wish was withdrawn, the mark that says it has nothing left to do there. */
  readonly withdrawn = new Map<string, ((standing: Version) => Mark)[]>();
  /** What could not be read, and can once it has its mode back. */
  readonly reopened = new Set<string>();
  readonly git: { change: GitChange; needs: string }[] = [];
  readonly marks: Journal['marks'] = [];
  readonly turns: Journal['turns'] = [];

  constructor(ws: Workspace, saved: SnapshotId, onConflict: UndoRequest['on_conflict'] = 'abort') {
    this.ws = ws;
    this.saved = saved;
    this.draft = new Draft(snapshotTree(ws, saved));
    this.onConflict = onConflict;
  }

  /** Puts into the draft what can be had of `wishes`, with the folders that it takes. The rest is reported. */
  async grant(wishes: Wish[], circumstances: Circumstances): Promise<Map<string, Granted>> {
    const proposals = new Map<string, Proposal>();
    for (const wish of wishes.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
      try {
        proposals.set(wish.path, await this.#propose(wish));
      } catch (error) {
        this.failed.set(wish.path, explain(error));
      }
    }
    await this.#settleCollisions(wishes, proposals, circumstances);
    for (const proposal of [...proposals.values()].reverse()) {
      if (!proposals.has(proposal.wish.path)) continue;
      await this.#emptyFolder(proposal, proposals, circumstances);
      if (proposal.to && !proposals.has(proposal.wish.path)) this.#withdrawDatabase(proposal.wish, proposals);
    }
    for (const proposal of proposals.values()) await this.#makeParents(proposal, proposals, circumstances);

    for (const [path, { wish, to, blended, forced }] of proposals) {
      this.draft.set(path, to, { unit: wish.unit, git: wish.git });
      if (blended && !forced) this.merged.add(path);
    }
    return proposals;
  }

  async #propose(wish: Wish): Promise<Proposal> {
    const from = this.draft.entry(wish.path);
    const proposal: Proposal = { wish, from, to: from, forced: false, blended: false, clash: undefined };
    if (from?.type === 'uncovered' && from.was !== 'other') {
      const to = wish.moves.at(-1)?.to;
      // Giving back its mode loses nothing, and may be all that keeps it from being read.
      if (to?.type === from.was && to.mode !== from.mode) proposal.to = { ...from, mode: to.mode };
      if (proposal.to === from)
        throw new Error(
          `What is there cannot be saved first (${from.reason}). Move it away, then try again.`,
        );
      return proposal;
    }
    for (const move of wish.moves) {
      const merged = await mergeMove(this.ws, proposal.to, move, { blends: !wish.unit });
      if ('clash' in merged)
        Object.assign(proposal, { to: move.to, clash: wish.fleeting ? undefined : merged.clash });
      else Object.assign(proposal, { to: merged.version, blended: proposal.blended || merged.blended });
    }
    // A pipe or socket cannot be made again.
    if (proposal.to?.type === 'uncovered' && proposal.to !== from) proposal.to = null;
    return proposal;
  }

  /** Withdraws each unit, or lone path, that is in use or collides with a later edit. */
  async #settleCollisions(wishes: Wish[], proposals: Map<string, Proposal>, circumstances: Circumstances) {
    const groups = [...Map.groupBy(wishes, (wish) => wish.unit ?? wish).values()].filter((group) =>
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
            ? writers.get(path) || (git && gitLockReason(this.ws.root, path))
            : this.failed.get(path),
        )
        .find(Boolean);
      // A log that has grown stays whether or not its writer stops.
      const staysAnyway = clash && !group[0]!.unit && (await circumstances.yields(group[0]!.path));
      if (obstacle && !staysAnyway) for (const { wish } of affected) this.failed.set(wish.path, obstacle);
      else if (!clash || (await this.#mayOverwrite(affected, clash, circumstances))) continue;
      for (const { path } of group) proposals.delete(path);
    }
  }

  /** A folder stands where one of its files belongs, so none of them goes back. */
  #withdrawDatabase({ path: blocked, unit, git }: Wish, proposals: Map<string, Proposal>) {
    for (const path of unit && !git ? databaseFiles(unit) : []) {
      const proposal = proposals.get(path);
      if (proposal && changes(proposal)) this.kept.set(path, `It goes together with ${blocked}.`);
      proposals.delete(path);
    }
  }

  #writersOf(paths: string[]) {
    const files = paths.filter((path) => this.draft.disk.entry(path)?.type === 'file');
    const writers = findWriters(new Map(files.map((path) => [path, diskPath(this.ws.root, path)])));
    return new Map(
      writers
        .entries()
        .map(([path, writer]) => [path, `${writer} has ${path} open for writing. Stop it, then try again.`]),
    );
  }

  /** Reports the collision, unless the user chose to overwrite. */
  async #mayOverwrite(proposals: Proposal[], reason: string, { yields }: Circumstances) {
    const passedOver = (await Promise.all(proposals.map(({ wish }) => yields(wish.path)))).some(Boolean);
    for (const proposal of proposals) {
      const { path } = proposal.wish;
      if (passedOver) this.kept.set(path, `${reason} It is an ignored file, so it stays as it is.`);
      else if (this.onConflict === 'overwrite') proposal.forced = true;
      else if (!this.conflicts.has(path)) this.conflicts.set(path, { reason, target: proposal.to });
    }
    return !passedOver && this.onConflict === 'overwrite';
  }

  /** A folder can go only when nothing stays in it. */
  async #emptyFolder(proposal: Proposal, proposals: Map<string, Proposal>, circumstances: Circumstances) {
    const { wish, from, to } = proposal;
    if (from?.type !== 'folder' || to?.type === 'folder') return;
    const stays = (path: string) => proposals.get(path)?.to !== null;
    const staying = this.draft
      .names(wish.path)
      .map((name) => childPath(wish.path, name))
      .filter(stays);
    if (staying.length === 0) return;
    proposals.delete(wish.path);
    if (to === null || wish.quiet) {
      const explained = (path: string) =>
        proposals.has(path) || [this.kept, this.failed, this.conflicts].some((list) => list.has(path));
      const foreign = staying.some((path) => !explained(path) && this.draft.entry(path)?.type !== 'folder');
      if (foreign && !wish.quiet && !wish.git)
        this.kept.set(wish.path, 'This folder holds files that were added afterwards.');
      return;
    }
    if (!(await this.#mayOverwrite([proposal], 'It is a folder that holds other files now.', circumstances)))
      return;
    const inside = [...pathsBelow(this.draft, wish.path)].filter(stays);
    const unsaved = inside.find((path) => this.draft.entry(path)?.type === 'uncovered');
    const obstacle = unsaved
      ? `${unsaved} cannot be saved first. Move it away, then try again.`
      : this.#writersOf(inside).values().next().value;
    if (obstacle) return void this.failed.set(wish.path, obstacle);
    proposals.set(wish.path, proposal);
    for (const path of inside) proposals.set(path, this.#implied({ ...wish, path }, null, true));
  }

  /** Whatever is written needs real folders above it. */
  async #makeParents(proposal: Proposal, proposals: Map<string, Proposal>, circumstances: Circumstances) {
    const { wish } = proposal;
    if (!proposal.to || !changes(proposal)) return;
    const missing: string[] = [];
    for (let folder = wish.path; folder !== '' && folder !== circumstances.top;) {
      folder = parentPath(folder);
      const version = proposals.has(folder) ? proposals.get(folder)!.to : this.draft.entry(folder);
      if (version?.type === 'folder') break;
      missing.push(folder);
      if (!version) continue;
      const obstacle =
        version.type === 'uncovered'
          ? `${folder} cannot be saved first.`
          : this.#writersOf([folder]).get(folder);
      if (obstacle) this.failed.set(wish.path, obstacle);
      if (
        obstacle ||
        !(await this.#mayOverwrite([proposal], `${folder} is no longer a folder.`, circumstances))
      )
        return void proposals.delete(wish.path);
    }
    for (const path of missing) {
      const model = circumstances.model.entry(path);
      const folder = composedFolder(model?.type === 'folder' ? model.mode : 0o755);
      proposals.set(
        path,
        this.#implied({ path, moves: [], git: wish.git }, folder, this.draft.entry(path) !== null),
      );
    }
  }

  #implied(wish: Wish, to: Version, forced: boolean): Proposal {
    return { wish, from: this.draft.entry(wish.path), to, forced, implied: true };
  }
}

const changes = ({ from, to }: Move) => !sameEntry(from, to);
