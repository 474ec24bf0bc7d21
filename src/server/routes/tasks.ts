import { z } from 'zod';
import { StartedTurn } from '../../contract/server.ts';
import { NewTask, Task, TaskMerge, TaskResolve } from '../../contract/task.ts';
import { UndoResult } from '../../contract/undo.ts';
import { InWorkspace } from '../../contract/workspace.ts';
import type { RunningTurn } from '../../runtime/app.ts';
import type { Services } from '../services.ts';

const started = ({ turnId, sessionId }: RunningTurn) => ({ turn_id: turnId, session_id: sessionId });

export function taskRoutes({ route, app }: Services) {
  const named = async (name: string, workspace: string | undefined) => {
    const tasks = await app.tasks();
    return { tasks, task: tasks.find(name, workspace) };
  };

  route(
    'GET /api/code/tasks',
    {
      summary: "A workspace's tasks, oldest first.",
      query: InWorkspace.extend({
        all: z.stringbool().optional().describe("Also races' attempts and dropped tasks."),
      }),
      answer: Task.array(),
    },
    async ({ query }) => (await app.tasks()).list(query),
  );
  route(
    'POST /api/code/tasks',
    { summary: 'Make one, with no turn.', body: NewTask, answer: Task, status: 201 },
    async ({ body }) => (await app.tasks()).create(body),
  );
  route(
    'GET /api/code/tasks/{name}',
    { summary: 'One.', query: InWorkspace, answer: Task },
    async ({ params, query }) => (await app.tasks()).get(params.name, query.workspace),
  );
  route(
    'POST /api/code/tasks/{name}/path',
    {
      summary: 'Its folder, which is written again if it has none.',
      body: InWorkspace,
      answer: z.object({ path: z.string() }),
    },
    async ({ params, body }) => ({ path: await (await app.tasks()).path(params.name, body.workspace) }),
  );
  route(
    'POST /api/code/tasks/{name}/preview',
    { summary: 'What applying it would do. It changes nothing.', body: TaskMerge, answer: UndoResult },
    async ({ params, body }) => {
      const { tasks, task } = await named(params.name, body.workspace);
      return tasks.preview(task, body);
    },
  );
  for (const { action, summary } of [
    { action: 'apply', summary: 'Start a turn that merges it into the workspace.' },
    { action: 'update', summary: "Start a turn that merges the workspace's later changes into it." },
  ] as const) {
    route(
      `POST /api/code/tasks/{name}/${action}`,
      { summary, body: TaskMerge, answer: StartedTurn, status: 202 },
      async ({ params, body }) => {
        const { tasks, task } = await named(params.name, body.workspace);
        return started(await tasks[action](task, body));
      },
    );
  }
  route(
    'POST /api/code/tasks/{name}/resolve',
    {
      summary: "Update it, and start its agent on the conflicts. With none, the answer is the update's turn.",
      body: TaskResolve,
      answer: StartedTurn,
      status: 202,
    },
    async ({ params, body }) => {
      const { tasks, task } = await named(params.name, body.workspace);
      return started(await tasks.resolve(task, body));
    },
  );
  route(
    'DELETE /api/code/tasks/{name}',
    {
      summary: 'Drop it.',
      query: InWorkspace.extend({
        force: z.stringbool().optional().describe('Also if it holds unapplied work.'),
      }),
    },
    async ({ params, query }) => {
      const { tasks, task } = await named(params.name, query.workspace);
      await tasks.drop(task, query);
    },
  );
  route(
    'POST /api/code/tasks/{name}/restore',
    { summary: 'Take its drop back.', body: InWorkspace, answer: Task },
    async ({ params, body }) => (await app.tasks()).restore(params.name, body.workspace),
  );
}
