import { z } from 'zod';

/** Lines of one version of a file, counted from 1. */
export const LineRange = z.object({ start: z.int(), end: z.int() });
export type LineRange = z.infer<typeof LineRange>;

export const LinesNow = LineRange.extend({
  changed: z.boolean().describe('The lines have changed since, and the range is what stands in their place.'),
});
export type LinesNow = z.infer<typeof LinesNow>;
