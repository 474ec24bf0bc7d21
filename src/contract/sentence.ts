import { z } from 'zod';

export const Sentence = z
  .object({
    code: z.string().describe('The English wording, with {0}, {1} and so on where the parameters go.'),
    params: z.array(z.string()),
  })
  .meta({ id: 'Sentence' });
export type Sentence = z.infer<typeof Sentence>;

/** A field of anything that holds messages or reasons. */
export const sentences = z
  .array(Sentence)
  .optional()
  .describe('For translation: how the sentences in this object that have parameters were made.');
