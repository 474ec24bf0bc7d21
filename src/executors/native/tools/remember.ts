import { z } from 'zod';
import { rememberFact } from '../memory/facts.ts';
import { defineTool } from './tool.ts';

export const remember = defineTool({
  name: 'remember',
  description:
    'Keeps one fact for later conversations, which find it by its words. Use it only when the user asks you to remember something.',
  kind: 'other',
  needs: 'read_only',
  input: z.object({
    fact: z.string().min(1),
    scope: z
      .enum(['project', 'user'])
      .default('project')
      .describe('user: it holds in all of their projects.'),
    standing: z
      .boolean()
      .optional()
      .describe('true: a preference that must go with every later message, whatever its subject.'),
  }),
  prepare: ({ fact, scope, standing }, { host, input }) => ({
    title: `Remember for this ${scope}: ${fact}`,
    // A tainted fact about the user would arm the gate in every project, so that counts as a write.
    kind: scope === 'user' ? 'edit' : 'other',
    async run() {
      const { id, tainted_by } = rememberFact({
        text: host.mask(fact),
        workspace: scope === 'project' ? (input.policy.task?.origin ?? input.workspace) : null,
        standing,
        taintedBy:
          host.mask(
            host
              .taintSources()
              .map(({ source }) => source)
              .join(', '),
          ) || null,
      });
      return `Kept as fact ${id}${tainted_by ? ', labelled as learned from untrusted content' : ''}.`;
    },
  }),
});
