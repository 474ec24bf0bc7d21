import { z } from 'zod';

const Value = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);

/** By the name of a field. One that was left empty is absent. */
export const QuestionValues = z.record(z.string(), Value);
export type QuestionValues = z.infer<typeof QuestionValues>;

export const QuestionField = z.object({
  name: z.string(),
  title: z.string().nullable(),
  description: z.string().nullable(),
  type: z
    .enum(['text', 'number', 'integer', 'boolean', 'choice', 'choices'])
    .describe('choice: the value of one option. choices: a list of them.'),
  options: z.array(z.object({ value: z.string(), label: z.string(), description: z.string().nullable() })),
  required: z.boolean(),
  default: Value.nullable(),
  min: z.number().nullable().describe("Of a number, of a text's length, or of how many are chosen."),
  max: z.number().nullable(),
});
export type QuestionField = z.infer<typeof QuestionField>;

export const Question = z
  .object({
    id: z.string(),
    message: z.string(),
    fields: z.array(QuestionField),
    status: z.enum(['pending', 'answered', 'declined']),
    values: QuestionValues.nullable(),
    reason: z.string().nullable().describe('Why it was declined, unless the user chose to.'),
  })
  .meta({ id: 'Question' });
export type Question = z.infer<typeof Question>;

export const QuestionReply = z.strictObject({ values: QuestionValues.nullable().describe('null declines.') });
