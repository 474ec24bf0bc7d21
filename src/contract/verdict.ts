import { z } from 'zod';
import { PathReason } from './error.ts';

export const VerdictState = z.enum(['passed', 'failed', 'abstained', 'none', 'pending']);
export type VerdictState = z.infer<typeof VerdictState>;

export const CheckResult = z.object({
  command: z.string(),
  folder: z.string().optional().describe('Where it ran, relative to the workspace.'),
  state: VerdictState,
  before: VerdictState.nullable(),
  failing: z.array(z.string()).nullable().describe("Test names, where the runner's report gives them."),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const NewTest = z.object({
  name: z.string(),
  before: z
    .enum(['failed', 'passed'])
    .nullable()
    .describe('On the code before the turn, where that is known.'),
});
export type NewTest = z.infer<typeof NewTest>;

export const Verdict = z
  .object({
    state: VerdictState.describe('Only `passed` says that the checks ran and passed.'),
    command: z.string().nullable().describe('Several checks are joined by " && ".'),
    source: z.string().nullable().describe('Where the checks were found or named.'),
    folder: z.string().nullable().describe('Where the checks ran, relative to the workspace.'),
    output: z.string().describe('What they printed.'),
    reason: z.string().nullable().describe('Why it abstained, or why nothing ran.'),
    stale: z.boolean().describe('Files changed while or after it ran.'),
    before: VerdictState.nullable().describe('The state on the untouched tree, where known.'),
    tampering: z.array(PathReason).describe('The changes that weaken the checks.'),
    newly_failing: z
      .array(z.string())
      .nullable()
      .describe('Tests that fail now and did not before. null where the output does not name them.'),
    passes_only_changed_tests: z
      .boolean()
      .describe('The checks pass only with the tests as the turn changed them.'),
    checks: z.array(CheckResult).describe('Each check that ran, on the tree as the turn left it.'),
    // The receipts of release 0.1.0 lack the fields from here on.
    unchecked: z.array(z.string()).optional().describe('Changed packages that have no checks of their own.'),
    tests_changed: z
      .array(z.string())
      .optional()
      .describe('Changed tests and test settings, harmless or not.'),
    outdated_tests: z
      .array(z.string())
      .nullable()
      .optional()
      .describe(
        "Old tests that fail while today's pass, where they are named. Unless it is null, the turn can be accepted.",
      ),
    tests_diff: z
      .string()
      .optional()
      .describe('Where old tests fail: what the turn changed in them, for reading.'),
    accepted: z.boolean().optional().describe('You have accepted its changed tests.'),
    new_tests: z
      .array(NewTest)
      .optional()
      .describe('The tests that it added, each with its result on the old code.'),
    flaky: z.array(z.string()).optional().describe('Tests that failed, and then passed on the same files.'),
    unread: z
      .array(z.string())
      .nullable()
      .optional()
      .describe('Changed source files that no check opened. null where that is not known.'),
  })
  .meta({ id: 'Verdict' });
export type Verdict = z.infer<typeof Verdict>;
