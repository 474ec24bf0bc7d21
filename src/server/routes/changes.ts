import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { getMimeType } from 'hono/utils/mime';
import { z } from 'zod';
import { LinesNow } from '../../contract/lines.ts';
import { FileDiff, UndoRequest, UndoResult } from '../../contract/undo.ts';
import { readRegularFile } from '../../turns/host-files.ts';
import { linesNow } from '../lines-now.ts';
import type { Services } from '../services.ts';
import { byteStream } from '../streams.ts';

const path = z.string().min(1).describe('Relative to the workspace.');
const side = z.enum(['before', 'after']);
const line = z.coerce.number().int().min(1);

/** Reading a turn's changes, and taking them back. */
export function changeRoutes({ route, app }: Services) {
  route(
    'GET /api/code/turns/{id}/diff',
    {
      summary: 'Its patch, for `git apply`. The header Chimera-Omitted counts the files left out.',
      query: z.strictObject({ include_ignored: z.stringbool(), include_secrets: z.stringbool() }).partial(),
      bytes: 'text/x-diff',
    },
    async ({ params, query }) => {
      const options = { includeIgnored: query.include_ignored, includeSecrets: query.include_secrets };
      const { patch, omitted } = await app.patch(params.id, options);
      const response = byteStream(patch, 'text/x-diff');
      response.headers.set('chimera-omitted', String(omitted.length));
      return response;
    },
  );
  route(
    'GET /api/code/turns/{id}/file-diff',
    {
      summary: "One file's patch, and what of it is undone.",
      query: z.strictObject({ path }),
      answer: FileDiff,
    },
    ({ params, query }) => app.fileDiff(params.id, query.path),
  );
  route(
    'GET /api/code/turns/{id}/file',
    {
      summary: "One file's bytes, before or after the turn.",
      query: z.strictObject({ path, side }),
      bytes: 'application/octet-stream',
      also: { 204: ['It did not exist then.'] },
    },
    async ({ params, query, c }) => {
      const bytes = await app.fileSide(params.id, query.path, query.side);
      if (!bytes) return c.body(null, 204);
      // SVG can hold scripts, so it goes as plain bytes like everything else that a browser might run.
      const type = getMimeType(query.path.toLowerCase())?.match(/^image\/(?!svg).*/)?.[0];
      const response = byteStream(bytes, type ?? 'application/octet-stream');
      response.headers.set('content-disposition', 'attachment');
      return response;
    },
  );
  route(
    'GET /api/code/turns/{id}/lines',
    {
      summary:
        'Where lines of a file, as it was before or after the turn, are now; null if the file is gone.',
      query: z.strictObject({ path, side, start: line, end: line }),
      answer: LinesNow.nullable(),
    },
    async ({ params, query }) => {
      const earlier = await app.fileSide(params.id, query.path, query.side);
      const { workspace } = await app.receipt(params.id);
      const current = await readRegularFile(join(workspace, query.path)).catch(() => null);
      return earlier && current && linesNow(await text(earlier), current.toString(), query);
    },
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
        return result.ok ? result : Response.json(result, { status: 409 });
      },
    );
  }
}
