import { z } from 'zod';
import { MemoryFact } from '../../contract/native.ts';
import { InWorkspace } from '../../contract/workspace.ts';
import { editFact, forgetFact, listFacts, rememberFact } from '../../executors/native/memory/facts.ts';
import type { Services } from '../services.ts';

export function memoryRoutes({ route, workspaceOf }: Services) {
  route(
    'GET /api/code/memory',
    { summary: "The workspace's facts and the user's.", query: InWorkspace, answer: z.array(MemoryFact) },
    ({ query }) => listFacts(workspaceOf(query.workspace)),
  );
  route(
    'POST /api/code/memory',
    {
      summary: 'Keep a fact. With `workspace: null` it is about the user.',
      body: z.strictObject({
        text: z.string(),
        workspace: z.string().min(1).nullish(),
        standing: z.boolean().optional(),
      }),
      answer: MemoryFact,
      status: 201,
    },
    ({ body: { workspace, ...fact } }) =>
      rememberFact({ ...fact, workspace: workspace === null ? null : workspaceOf(workspace) }),
  );
  route(
    'PATCH /api/code/memory/{id}',
    { summary: 'Reword a fact.', body: z.strictObject({ text: z.string() }), answer: MemoryFact },
    ({ params, body }) => editFact(Number(params.id), body.text),
  );
  route('DELETE /api/code/memory/{id}', { summary: 'Forget a fact.' }, ({ params }) => {
    forgetFact(Number(params.id));
  });
}
