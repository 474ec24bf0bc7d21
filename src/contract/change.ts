import { z } from 'zod';

export const Change = z
  .object({
    path: z.string(),
    kind: z.enum(['added', 'modified', 'deleted']),
    by: z.enum(['executor', 'verifier', 'unknown', 'late']),
    reported: z.boolean().describe('The executor mentioned this path.'),
    ignored: z.boolean(),
    binary: z.boolean(),
    added: z.int().nullable().describe('Lines; null where they were not counted.'),
    removed: z.int().nullable(),
    outside_write_region: z.boolean(),
    count: z.int().optional().describe('Set when this entry stands for the changes in an ignored folder.'),
  })
  .meta({ id: 'Change' });
export type Change = z.infer<typeof Change>;

export const FolderChange = Change.pick({ path: true, kind: true }).meta({ id: 'FolderChange' });
export type FolderChange = z.infer<typeof FolderChange>;
