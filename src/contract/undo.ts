import { z } from 'zod';
import { PathReason } from './error.ts';

const gitValue = z.string().nullable();

export const RefChange = z
  .object({
    name: z.string().describe('In full: refs/heads/main.'),
    before: gitValue,
    after: gitValue,
    commits: z
      .int()
      .nullable()
      .describe('How many were added, where its reflog shows commits and nothing else.'),
  })
  .meta({ id: 'RefChange' });
export type RefChange = z.infer<typeof RefChange>;

export const GitChange = z
  .object({
    repository: z.string().describe('Its work tree, relative to the workspace.'),
    summary: z.string().describe('What moved, in words.'),
    lifecycle: z.enum(['created', 'deleted']).nullable().describe('Of the repository itself.'),
    head: z
      .object({ before: gitValue, after: gitValue })
      .nullable()
      .describe('A branch, or a commit when detached; null if HEAD names the same as before.'),
    refs: z.array(RefChange).describe('Branches, tags and other local refs.'),
    index: z.boolean().describe('What is staged changed. A refresh does not count.'),
    stash: z.object({ added: z.int(), dropped: z.int() }),
    config: z.boolean(),
    hooks: z.array(z.string()),
    pushed: z.array(z.string()).describe('Remote branches that were pushed to. Undo does not reach them.'),
  })
  .meta({ id: 'GitChange' });
export type GitChange = z.infer<typeof GitChange>;

export type Direction = 'undo' | 'redo';

export const UndoRequest = z
  .strictObject({
    paths: z.array(z.string().min(1)).describe('Only these files or folders, relative to the workspace.'),
    hunks: z
      .array(z.strictObject({ path: z.string(), index: z.int().min(0) }))
      .describe("Only these hunks, as `{path, index}`, counted from 0 in each file's patch."),
    from_call: z
      .int()
      .min(1)
      .describe("For an undo: only the turn's tool call of this number, and all after it."),
    all: z.boolean().describe('Also the changes by "unknown".'),
    and_later: z.boolean().describe('Go back to before this turn: undo it and all later ones as one step.'),
    together: z.boolean().describe('For a redo: also the turns that were undone in one step with this one.'),
    dry_run: z.boolean().describe('Say what would happen, and change nothing.'),
    on_conflict: z
      .enum(['abort', 'keep', 'overwrite'])
      .describe('Where later edits collide. The default, `abort`, changes nothing.'),
    seen: z
      .array(z.string())
      .describe('With `overwrite`: the `seen` of the result that was shown. Any other conflict aborts.'),
  })
  .partial();
export type UndoRequest = z.infer<typeof UndoRequest>;

export const Conflict = PathReason.extend({
  current: z
    .string()
    .nullish()
    .describe('The text on the disk; left out for a binary, large or secret file.'),
  target: z.string().nullish().describe('The text that overwriting would put there.'),
});
export type Conflict = z.infer<typeof Conflict>;

export const MovedTurn = z.object({
  turn_id: z.string(),
  session_id: z.string(),
  agent: z.string(),
  message: z.string(),
});
export type MovedTurn = z.infer<typeof MovedTurn>;

export const UndoResult = z
  .object({
    ok: z.boolean().describe('`conflicts` and `failed` are empty.'),
    restored: z.array(z.string()).describe('Files and links that are back as they were.'),
    removed: z.array(z.string()).describe('Files and links that are gone.'),
    merged: z.array(z.string()).describe("Files that lost the turn's edits and kept the later ones."),
    renamed: z
      .array(z.object({ from: z.string(), to: z.string() }))
      .describe(
        "What got another name. A folder's paths end with `/`. Its files are under `removed` and `restored` too.",
      ),
    folders: z
      .array(z.string())
      .describe('Empty folders that were made or removed, and folders whose mode was set.'),
    inferred: z
      .array(z.string())
      .describe(
        "The files and git folders that an undo took back though only their time made them the turn's. Redo returns them.",
      ),
    kept: z.array(PathReason).describe('What was left on purpose, with the reason.'),
    conflicts: z
      .array(Conflict)
      .describe(
        'Where later edits collide. `current` and `target` have both texts, unless the file is binary, large or secret.',
      ),
    seen: z
      .array(z.string())
      .optional()
      .describe('With conflicts: names each, with what is on the disk now.'),
    failed: z
      .array(PathReason)
      .describe('What could not be done, such as a file in use. A second undo tries again.'),
    git: z.array(GitChange).describe('What moved in each repository.'),
    turns: z.array(MovedTurn).describe('The turns that it moved, oldest first.'),
  })
  .meta({ id: 'UndoResult' });
export type UndoResult = z.infer<typeof UndoResult>;

export const FileVersion = z
  .discriminatedUnion('type', [
    z.object({
      type: z.literal('file'),
      mode: z.int().describe('Permission bits.'),
      line_ends: z.enum(['lf', 'crlf', 'mixed']).nullable().describe('null if it has none, or was not read.'),
    }),
    z.object({ type: z.literal('link'), target: z.string() }),
  ])
  .meta({ id: 'FileVersion' });
export type FileVersion = z.infer<typeof FileVersion>;

export const FileDiff = z
  .object({
    path: z.string(),
    patch: z.string().nullable().describe('null for a binary, very large or secret file, and for a folder.'),
    withheld: z.enum(['binary', 'large', 'secret', 'folder']).nullable(),
    before: FileVersion.nullable(),
    after: FileVersion.nullable(),
    undone_hunks: z.array(z.int()),
    undone: z.boolean(),
  })
  .meta({ id: 'FileDiff' });
export type FileDiff = z.infer<typeof FileDiff>;
