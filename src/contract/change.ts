import { z } from 'zod';

export const Change = z
  .object({
    path: z.string().describe('Relative to the workspace.'),
    kind: z.enum(['added', 'modified', 'deleted']).describe('What happened to it.'),
    by: z
      .enum(['executor', 'verifier', 'unknown', 'late'])
      .describe('Who changed it. `unknown` is someone outside the turn, such as you.'),
    reported: z.boolean().describe('The executor mentioned this path.'),
    ignored: z.boolean().describe('Git ignores it.'),
    binary: z.boolean().describe('It is not text.'),
    added: z.int().nullable().describe('Lines added; null where they were not counted.'),
    removed: z.int().nullable().describe('Lines removed; null where they were not counted.'),
    outside_write_region: z.boolean().describe('The turn was not meant to write it.'),
    undone: z
      .enum(['all', 'some'])
      .optional()
      .describe('In a partly undone turn: how much of this change is undone.'),
    count: z.int().optional().describe('Set when this entry stands for the changes in an ignored folder.'),
    ignored_folder: z
      .string()
      .nullish()
      .describe('On an ignored file: the outermost ignored folder around it, or null if there is none.'),
    renamed_to: z.string().optional().describe('On a deleted file that was renamed: its new path.'),
    renamed_from: z.string().optional().describe('On an added file that was renamed: its old path.'),
    renamed_folder: z
      .string()
      .optional()
      .describe('With `renamed_from`, if the file came with a renamed folder: the new path of that folder.'),
    renamed_edit: z
      .object({ added: z.int().nullable(), removed: z.int().nullable() })
      .optional()
      .describe('With `renamed_from`, if the file was also changed: the lines that differ from the old one.'),
  })
  .meta({ id: 'Change' });
export type Change = z.infer<typeof Change>;

export const FolderChange = Change.pick({ path: true, kind: true }).meta({ id: 'FolderChange' });
export type FolderChange = z.infer<typeof FolderChange>;
