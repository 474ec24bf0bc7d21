// A receipt's changes as people read them: in a terminal, in Markdown and on the Code screen.
import type { Change } from '../contract/change.ts';
import { foldersAbove } from './folders-above.ts';
import { lineTotals } from './line-totals.ts';

/** A file, or a folder that stands for `count` files. A folder's paths end with `/`. */
export interface ChangeRow extends Omit<Change, 'kind'> {
  kind: Change['kind'] | 'renamed';
  /** The old path of what was renamed. */
  from?: string;
  /** For a folder: the path of its first entry in `changes`. */
  firstFile?: string;
}

/** `files` and the lines leave ignored files out. A renamed file counts once, with the lines of its edit. */
export interface ChangeTotals extends Pick<Change, 'added' | 'removed'> {
  files: number;
  ignored: number;
}

/** What several wrote goes by the first of these among them. */
const PRECEDENCE: Change['by'][] = ['late', 'executor', 'unknown', 'verifier'];
const UNEDITED = { added: 0, removed: 0, binary: false };

export const authorOf = (changes: Pick<Change, 'by'>[]) =>
  PRECEDENCE.find((author) => changes.some(({ by }) => by === author))!;

function undoneOf(changes: Pick<Change, 'undone'>[]): Pick<Change, 'undone'> {
  if (!changes.some(({ undone }) => undone)) return {};
  return { undone: changes.every(({ undone }) => undone === 'all') ? 'all' : 'some' };
}

/** Source comes before what is ignored, each in path order. A renamed or ignored folder is one row. */
export function groupChanges(changes: Change[]): { rows: ChangeRow[]; totals: ChangeTotals } {
  const files = joinRenames(changes);
  const [sourceRows, ignoredRows] = splitIgnored(foldRenamedFolders(files));
  return {
    rows: [...sourceRows, ...foldIgnoredFolders(ignoredRows, sourceRows)],
    totals: totalsOf(files),
  };
}

export const changeTotals = (changes: Change[]) => totalsOf(joinRenames(changes));

function totalsOf(files: ChangeRow[]): ChangeTotals {
  const [source, ignored] = splitIgnored(files);
  return { files: source.length, ...lineTotals(source), ignored: countFiles(ignored) };
}

const splitIgnored = (rows: ChangeRow[]) =>
  [rows.filter(({ ignored }) => !ignored), rows.filter(({ ignored }) => ignored)] as const;

const countFiles = (rows: ChangeRow[]) => rows.reduce((sum, { count = 1 }) => sum + count, 0);

/** Makes one row of the two entries of each renamed file, unless all of it happened inside ignored folders. */
function joinRenames(changes: Change[]): ChangeRow[] {
  const left = new Map<string, Change>();
  for (const change of changes) if (change.renamed_to !== undefined) left.set(change.renamed_to, change);
  if (left.size === 0) return changes;
  const joined = new Set<ChangeRow>();
  const rows = changes.map((change): ChangeRow => {
    const old = left.get(change.path);
    const moved = change.renamed_folder ?? change.path;
    if (
      !old ||
      (old.ignored_folder && change.ignored_folder && moved.startsWith(`${change.ignored_folder}/`))
    )
      return change;
    joined.add(old);
    const { added, removed } = change.renamed_edit ?? UNEDITED;
    return {
      path: change.path,
      kind: 'renamed',
      by: change.by,
      renamed_folder: change.renamed_folder,
      renamed_edit: change.renamed_edit,
      from: old.path,
      reported: old.reported || change.reported,
      ignored: old.ignored && change.ignored,
      binary: change.renamed_edit !== undefined && (old.binary || change.binary),
      added,
      removed,
      outside_write_region: old.outside_write_region || change.outside_write_region,
      ...undoneOf([old, change]),
    };
  });
  return rows.filter((row) => !joined.has(row));
}

/** A file that was edited as well keeps a row of its own, after its folder's. */
function foldRenamedFolders(rows: ChangeRow[]): ChangeRow[] {
  const groups = Map.groupBy(rows, (row) => (row.kind === 'renamed' && row.renamed_folder) || row);
  return [...groups].flatMap(([folder, inside]) => {
    if (typeof folder !== 'string') return inside;
    const { path, from } = inside[0]!;
    const oldFolder = from!.slice(0, from!.length - (path.length - folder.length));
    const edited = inside.filter(({ renamed_edit }) => renamed_edit);
    return [
      { ...folderRow(folder, inside), from: `${oldFolder}/` },
      ...edited.map((row): ChangeRow => ({ ...row, kind: 'modified', from: undefined })),
    ];
  });
}

function foldIgnoredFolders(rows: ChangeRow[], source: ChangeRow[]): ChangeRow[] {
  let withSource: Set<string> | undefined;
  const folderOf = ({ path, kind, count, ignored_folder }: ChangeRow) => {
    if (kind === 'renamed') return undefined;
    if (count !== undefined) return path;
    if (ignored_folder !== undefined) return ignored_folder;
    // Receipts of version 0.1.0 do not name the folder: take the outermost in which no source changed.
    withSource ??= new Set(
      [...new Set(source.map(({ path }) => path.slice(0, path.lastIndexOf('/') + 1)))].flatMap(foldersAbove),
    );
    return foldersAbove(path).find((folder) => !withSource!.has(folder));
  };
  return [...Map.groupBy(rows, (row) => folderOf(row) ?? row)].map(([folder, inside]) =>
    typeof folder === 'string' && countFiles(inside) > 1 ? folderRow(folder, inside) : inside[0]!,
  );
}

const folderRow = (folder: string, inside: ChangeRow[]): ChangeRow => ({
  ...summarize(`${folder}/`, inside),
  firstFile: inside[0]!.path,
});

/** One entry that stands for all of `inside`. */
export function summarize<Row extends ChangeRow>(path: string, inside: Row[]) {
  const kind: Row['kind'] = inside[0]!.kind;
  return {
    path,
    kind: inside.every((row) => row.kind === kind) ? kind : ('modified' as const),
    by: authorOf(inside),
    reported: inside.every(({ reported }) => reported),
    ignored: inside.every(({ ignored }) => ignored),
    binary: false,
    added: null,
    removed: null,
    outside_write_region: inside.some((row) => row.outside_write_region),
    count: countFiles(inside),
    ...undoneOf(inside),
  };
}
