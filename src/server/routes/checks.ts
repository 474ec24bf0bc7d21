import { TurnOptions } from '../../contract/options.ts';
import { Receipt } from '../../contract/receipt.ts';
import { Verdict } from '../../contract/verdict.ts';
import { InWorkspace } from '../../contract/workspace.ts';
import type { Services } from '../services.ts';

export function checkRoutes({ route, app, workspaceOf }: Services) {
  route(
    'POST /api/code/verify',
    {
      summary: 'Run the checks on the workspace as it is. Nothing is recorded.',
      body: TurnOptions.extend(InWorkspace.shape),
      answer: Verdict,
    },
    ({ body, c }) =>
      app.verifyWorkspace({ ...body, workspace: workspaceOf(body.workspace) }, { signal: c.req.raw.signal }),
  );
  route(
    'POST /api/code/turns/{id}/accept',
    { summary: 'Agree that the old tests which it changed no longer hold.', answer: Receipt },
    ({ params }) => app.accept(params.id),
  );
}
