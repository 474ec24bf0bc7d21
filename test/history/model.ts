// The reference for the property test. A file is a list of cells, or null where there is none. Cells merge one by one.
import { isDeepStrictEqual as same } from 'node:util';

const CLASH = Symbol('clash');

function merge(current, { from, to }) {
  if (same(from, to) || same(current, to)) return current;
  if (same(current, from)) return to;
  if (!current || !from || !to) return CLASH;
  const cells = current.map((cell, at) =>
    from[at] === to[at] || cell === to[at] ? cell : cell === from[at] ? to[at] : CLASH,
  );
  return cells.includes(CLASH) ? CLASH : cells;
}

/** A clash on the way is no conflict if overwriting would leave the file as it is. */
function play(start, moves) {
  let [file, clashed] = [start, false];
  for (const move of moves) {
    const merged = merge(file, move);
    clashed ||= merged === CLASH;
    file = merged === CLASH ? move.to : merged;
  }
  return clashed && !same(file, start) ? CLASH : file;
}

const reversed = (moves) => moves.map(({ from, to }) => ({ from: to, to: from })).reverse();

export class Model {
  /** Each has its own `moves` by path, what an undo has `taken` by path, and when it was last undone or redone. */
  turns = [];
  #clock = 0;

  constructor(files) {
    this.files = files;
  }

  beginTurn() {
    this.turns.push({ moves: {}, taken: {}, undone: false, at: ++this.#clock, movedAt: 0 });
  }

  /** An edit of the latest turn's own. */
  write(path, to) {
    const moves = (this.turns.at(-1).moves[path] ??= []);
    const from = this.files[path];
    if (same(from, to)) return;
    if (moves.length > 0 && same(moves.at(-1).to, from)) moves.at(-1).to = to;
    else moves.push({ from, to });
    this.files[path] = to;
  }

  /** Merges a copy's changes as the latest turn. Says whether that could be done. */
  apply(base, copy) {
    const merged = Object.keys(copy).map((path) => [
      path,
      merge(this.files[path], { from: base[path], to: copy[path] }),
    ]);
    if (merged.some(([, file]) => file === CLASH)) return false;
    for (const [path, file] of merged) this.write(path, file);
    return true;
  }

  /** Undoes or redoes the turns at `indexes` as one step. With a conflict it changes nothing, and says so. */
  reverse(direction, indexes) {
    const next = structuredClone({ files: this.files, turns: this.turns });
    const undoing = direction === 'undo';
    const now = ++this.#clock;
    let movedAny = false;
    const movedTurns = new Set();
    for (const index of undoing ? indexes.toReversed() : indexes) {
      const turn = next.turns[index];
      const before = { ...next.files };
      const moved = undoing ? undoTurn(next.files, turn, now) : redoTurn(next.files, turn);
      if (!moved) return false;
      if (moved.length > 0) movedTurns.add(turn);
      for (const path of moved) carryOn(next, this.turns, index, path, undoing, now);
      // A second try at an undone turn counts only where it leaves the file changed.
      const idle = moved.filter((path) => undoing && turn.undone && same(next.files[path], this.files[path]));
      for (const path of idle) delete turn.taken[path];
      movedAny ||= moved.length > idle.length || !same(before, next.files);
    }
    if (movedAny) Object.assign(this, next);
    for (const turn of indexes.map((index) => this.turns[index]))
      if (
        movedTurns.has(turn) ||
        (turn.undone !== undoing && (movedAny || (!undoing && Object.keys(turn.taken).length === 0)))
      )
        Object.assign(turn, { undone: undoing, movedAt: now });
    return true;
  }
}

function undoTurn(files, turn, now) {
  const moved = [];
  for (const [path, moves] of Object.entries(turn.moves).filter(([path]) => !turn.taken[path])) {
    const to = play(files[path], reversed(moves));
    if (to === CLASH && !turn.undone) return null;
    if (to === CLASH || same(to, files[path])) continue;
    turn.taken[path] = { from: files[path], to, at: now };
    files[path] = to;
    moved.push(path);
  }
  return moved;
}

function redoTurn(files, turn) {
  const moved = [];
  for (const [path, taken] of Object.entries(turn.taken)) {
    const to = play(files[path], reversed([taken]));
    if (to === CLASH) return null;
    if (!same(to, files[path])) moved.push(path);
    files[path] = to;
  }
  turn.taken = {};
  return moved;
}

/** Undoing a turn does not bring back what was undone behind it, and redoing one does not lose what was redone over it. */
function carryOn({ files, turns }, earlier, index, path, undoing, now) {
  const since = undoing ? earlier[index].at : earlier[index].movedAt;
  const others = [...turns.keys()].filter((other) => (undoing ? other < index : other > index));
  for (const other of undoing ? others.reverse() : others) {
    const { moves, taken, undone, movedAt } = earlier[other];
    if (!moves[path] || undone !== undoing || (taken[path]?.at ?? movedAt) <= since) continue;
    const to = play(files[path], undoing ? reversed(moves[path]) : moves[path]);
    if (to === CLASH || same(to, files[path])) continue;
    if (undoing && !taken[path]) turns[other].taken[path] = { from: files[path], to, at: now };
    files[path] = to;
  }
}
