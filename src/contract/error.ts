import { z } from 'zod';
import { sentences } from './sentence.ts';

export const ErrorInfo = z
  .object({
    code: z.string().describe('Stable, for programs.'),
    message: z.string().describe('The cause.'),
    fix: z.string().describe('What to do about it.'),
  })
  .meta({ id: 'Error' });
export type ErrorInfo = z.infer<typeof ErrorInfo>;

export const ErrorBody = z.object({ error: ErrorInfo, sentences });
export type ErrorBody = z.infer<typeof ErrorBody>;

export const PathReason = z.object({ path: z.string(), reason: z.string() }).meta({ id: 'PathReason' });
export type PathReason = z.infer<typeof PathReason>;
