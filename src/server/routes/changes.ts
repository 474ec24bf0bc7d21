import { text } from 'node:stream/consumers';
import { getMimeType } from 'hono/utils/mime';
import { z } from 'zod';
import { Change } from '../../contract/change.ts';
import { BlameLine } from '../../contract/history.ts';
import { LinesNow } from '../../contract/line-range.ts';
import { FileDiff, UndoRequest, UndoResult } from '../../contract/undo.ts';
import { InWorkspace } from '../../contract/workspace.ts';
import type { DiffRequest } from '../../runtime/history.ts';
import { linesNow, textOnDisk } from '../follow-lines.ts';
import type { Services } from '../services.ts';
import { byteStream, jsonResponse } from '../streams.ts';

const path = z.string().min(1).describe('Relative to the workspace.');
const side = z.enum(['before', 'after']);
const line = z.coerce.number().int().min(1);
const flag = z.stringbool().optional();
const all = flag.describe('Also what others changed meanwhile.');

/** Reading the changes of a turn or a conversation, and taking them back. */
export function changeRoutes({ route, app, workspaceOf }: Services) {
  for (const collection of ['turns', 'sessions'] as const) {
    const from = z
      .string()
      .min(1)
      .describe('An earlier turn. The answer is then for all turns from that one to this one.');
    const Range = z.strictObject(
      collection === 'turns' ? { from: from.optional() } : ({} as { from: z.ZodOptional<typeof from> }),
    );
    const subject = (id: string, first?: string): DiffRequest =>
      collection === 'sessions' ? { session: id } : first ? { from: first, to: id } : id;
    route(
      `GET /api/code/${collection}/{id}/diff`,
      {
        summary: 'Its patch, for `git apply`. The header Chimera-Omitted counts the files left out.',
        query: Range.extend({ all, include_ignored: flag, include_secrets: flag }),
        bytes: 'text/x-diff',
      },
      async ({ params, query }) => {
        const options = {
          includeIgnored: query.include_ignored,
          includeSecrets: query.include_secrets,
          all: query.all,
        };
        const { patch, omitted } = await app.patch(subject(params.id, query.from), options);
        const response = byteStream(patch, 'text/x-diff');
        response.headers.set('chimera-omitted', String(omitted.length));
        return response;
      },
    );
    route(
      `GET /api/code/${collection}/{id}/file-diff`,
      {
        summary: "One file's patch, and what of it is undone.",
        query: Range.extend({ path }),
        answer: FileDiff,
      },
      ({ params, query }) => app.fileDiff(subject(params.id, query.from), query.path),
    );
    route(
      `GET /api/code/${collection}/{id}/file`,
      {
        summary: "One file's bytes, before or after.",
        query: Range.extend({ path, side }),
        bytes: 'application/octet-stream',
        also: { 204: ['It did not exist then.'] },
      },
      async ({ params, query, c }) => {
        const bytes = await app.fileSide(subject(params.id, query.from), query.path, query.side);
        if (!bytes) return c.body(null, 204);
        // SVG can hold scripts, so it goes as plain bytes like everything else that a browser might run.
        const type = getMimeType(query.path.toLowerCase())?.match(/^image\/(?!svg).*/)?.[0];
        const response = byteStream(bytes, type ?? 'application/octet-stream');
        response.headers.set('content-disposition', 'attachment');
        return response;
      },
    );
    route(
      `GET /api/code/${collection}/{id}/lines`,
      {
        summary: 'Where lines of a file, as it was before or after, are now; null if the file is gone.',
        query: Range.extend({ path, side, start: line, end: line }),
        answer: LinesNow.nullable(),
      },
      async ({ params, query }) => {
        const earlier = await app.fileSide(subject(params.id, query.from), query.path, query.side);
        const { workspace, task } =
          collection === 'turns' ? await app.receipt(params.id) : app.findSession(params.id);
        const current =
          earlier &&
          (await textOnDisk(app.taskFolder(workspace, task ?? undefined) ?? workspace, query.path));
        return current === null ? null : linesNow(await text(earlier!), current, query);
      },
    );
    route(
      `GET /api/code/${collection}/{id}/changes`,
      {
        summary: 'Its changed files, as a receipt lists them.',
        query: Range.extend({ all }),
        answer: z.array(Change),
      },
      async ({ params, query }) => jsonResponse(await app.changes(subject(params.id, query.from), query)),
    );
  }

  route(
    'GET /api/code/blame',
    {
      summary: 'The turn that wrote each line of a file.',
      query: InWorkspace.extend({ path }),
      answer: z.array(BlameLine),
    },
    async ({ query }) => jsonResponse(await app.blame(query.path, workspaceOf(query.workspace))),
  );

  for (const [name, direction, summary] of [
    ['revert', 'undo', 'Undo a turn.'],
    ['redo', 'redo', 'Take an undo back.'],
  ] as const) {
    route(
      `POST /api/code/${name}/{revert_token}`,
      {
        summary,
        body: UndoRequest,
        answer: UndoResult,
        also: {
          409: ['It met a conflict or could not finish. A busy workspace gives an error.', UndoResult],
        },
      },
      async ({ params, body }) => {
        const result = await app[direction](app.turnByToken(params.revert_token), body);
        return result.ok ? result : jsonResponse(result, 409);
      },
    );
  }
}
