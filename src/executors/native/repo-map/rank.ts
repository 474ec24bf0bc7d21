import { type Definition, isCompound, nameId, type Outline } from './outline.ts';
import type { Subject } from './message-terms.ts';

const ROUNDS = 10;
const DAMPING = 0.7;
/** Of the walk's restarts, the share that goes to files which match the message. */
const TOWARD_MESSAGE = 0.8;

interface FileNode {
  path: string;
  symbols: RankedSymbol[];
  uses: NameNode[];
  totalWeight: number;
  match: number;
  rank: number;
}

/** Stands between the files that use a name and those that define it, so edges grow with their sum, not their product. */
interface NameNode {
  definers: FileNode[];
  weight: number;
  rank: number;
}

export interface RankedSymbol {
  file: { path: string };
  definition: Definition;
  name: NameNode;
  score: number;
}

function buildGraph(outlines: Map<string, Outline>) {
  const names = new Map<number, NameNode>();
  const files = [...outlines].map(([path, { definitions }]) => {
    const file: FileNode = { path, symbols: [], uses: [], totalWeight: 0, match: 0, rank: 0 };
    for (const definition of definitions) {
      const id = nameId(definition[0]);
      let name = names.get(id);
      if (!name) names.set(id, (name = { definers: [], weight: distinctness(definition[0]), rank: 0 }));
      if (name.definers.at(-1) !== file) name.definers.push(file);
      file.symbols.push({ file, definition, name, score: 0 });
    }
    return file;
  });
  for (const name of names.values()) name.weight /= name.definers.length;
  for (const file of files) {
    const own = new Set(file.symbols.map(({ name }) => name));
    for (const id of outlines.get(file.path)!.references) {
      const name = names.get(id);
      if (!name || own.has(name)) continue;
      file.uses.push(name);
      file.totalWeight += name.weight;
    }
  }
  return { files, names: [...names.values()] };
}

/** How surely a use of this name means this symbol. */
const distinctness = (name: string) => (isCompound(name) ? 1 : /^[A-Z][a-z]{3}/.test(name) ? 0.3 : 0.03);

/** Each clue in the message has a fixed worth, shared by all that it matches: a rare word counts, a common one hardly. */
function scoreMatches(files: FileNode[], subject: Subject) {
  const clues = new Map<string, { worth: number; hits: [FileNode, RankedSymbol?][] }>();
  function hit(clue: string, worth: number, ...target: [FileNode, RankedSymbol?]) {
    if (!clues.has(clue)) clues.set(clue, { worth, hits: [] });
    clues.get(clue)!.hits.push(target);
  }
  for (const file of files) {
    if (subject.names(file.path)) hit('file', 6, file);
    for (const stem of subject.stemsIn(file.path)) hit(`path ${stem}`, 1, file);
    for (const symbol of file.symbols) {
      const [name] = symbol.definition;
      if (subject.identifiers.has(name)) hit(`name ${name}`, isCompound(name) ? 6 : 1, file, symbol);
      for (const stem of subject.stemsIn(name)) hit(`part ${stem}`, 1, file, symbol);
    }
  }
  const total = clues.values().reduce((sum, { worth }) => sum + worth, 0);
  for (const { worth, hits } of clues.values()) {
    const share = worth / total / hits.length;
    for (const [file, symbol] of hits) {
      file.match += share;
      if (symbol) symbol.score += share;
    }
  }
}

/** Every symbol, best first: personalised PageRank over who uses whose names, restarting at what the message is about. */
export function rankSymbols(outlines: Map<string, Outline>, subject: Subject): RankedSymbol[] {
  const { files, names } = buildGraph(outlines);
  scoreMatches(files, subject);
  const restart = (file: FileNode) => TOWARD_MESSAGE * file.match + (1 - TOWARD_MESSAGE) / files.length;

  for (const file of files) file.rank = restart(file);
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of names) name.rank = 0;
    for (const file of files) {
      // The 1 keeps a file with a few vague names from passing all of its rank to them.
      const flow = (DAMPING * file.rank) / (file.totalWeight + 1);
      for (const name of file.uses) name.rank += flow * name.weight;
      file.rank = restart(file);
    }
    for (const { definers, rank } of names) for (const file of definers) file.rank += rank / definers.length;
  }

  for (const file of files) {
    for (const symbol of file.symbols)
      symbol.score +=
        symbol.name.rank / symbol.name.definers.length +
        (restart(file) + file.rank / 10) / file.symbols.length;
  }
  return files.flatMap(({ symbols }) => symbols).sort((a, b) => b.score - a.score);
}
