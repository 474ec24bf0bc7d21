import type { HttpBindings } from '@hono/node-server';
import type { OpenAPIHono, RouteConfig } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { z } from 'zod';
import { ErrorBody } from '../contract/error.ts';
import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import { readJson } from './body.ts';
import { serverCapacity } from './capacity.ts';
import { readQuery } from './query.ts';
import { jsonResponse } from './streams.ts';

const MAX_BODY_BYTES = { usual: 64 * 1024 * 1024, small: 1024 };

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';
type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

interface Shapes<Query, Body, Answer> {
  summary: string;
  query?: Query;
  /** JSON. An empty body reads as `{}`. */
  body?: Body;
  /** The JSON answer. With neither this nor `events` nor `bytes`, the answer is 204. */
  answer?: Answer;
  status?: 201 | 202;
  /** What an answer of server-sent events holds. */
  events?: z.ZodType;
  /** The media type of an answer that is not JSON. */
  bytes?: string;
  /** Further statuses, for the OpenAPI document. */
  also?: Record<number, [description: string, body?: z.ZodType]>;
  /** It comes before the token check in api.ts, and so takes only a small body. */
  open?: true;
  /** It lets waiting requests go on, so it is taken however many wait, and only with a small body. */
  urgent?: true;
}

interface Input<Path, Query, Body> {
  params: Record<ParamsOf<Path>, string>;
  query: z.output<Query>;
  body: z.output<Body>;
  c: Context;
}

export type Route = ReturnType<typeof routeDefiner>;

/** One definition gives a route its validation, its types and its entry in the OpenAPI document. */
export const routeDefiner =
  (api: OpenAPIHono, capacity = serverCapacity()) =>
  <
    Path extends string,
    Query extends z.ZodObject,
    Body extends z.ZodType,
    Answer extends z.ZodType = z.ZodVoid,
  >(
    line: `${Method} ${Path}`,
    shapes: Shapes<Query, Body, Answer>,
    handle: (
      input: Input<Path, Query, Body>,
    ) => NoInfer<z.output<Answer>> | Response | Promise<NoInfer<z.output<Answer>> | Response>,
  ) => {
    const [method, path] = line.split(' ') as [Method, string];
    const alwaysTaken = shapes.open || shapes.urgent;
    const maxBytes = MAX_BODY_BYTES[alwaysTaken ? 'small' : 'usual'];
    api.openAPIRegistry.registerPath(describe(method, path, shapes));
    api.on(method, path.replaceAll(/\{(\w+)\}/g, ':$1'), async (c) => {
      const { incoming, outgoing } = c.env as HttpBindings;
      using taken = new DisposableStack();
      if (method === 'GET' && shapes.events) capacity.streams.takeUntilClosed(outgoing);
      if (method === 'POST' && !alwaysTaken) taken.defer(capacity.working.take());
      const onBytes = (count: number) => alwaysTaken || taken.defer(capacity.bodyBytes.take(count));
      const query = shapes.query && valid(shapes.query, readQuery(c.req.url), 'query');
      const body = shapes.body && valid(shapes.body, await readJson(incoming, maxBytes, onBytes), 'body');
      const answer = await handle({ params: c.req.param(), query, body, c } as Input<Path, Query, Body>);
      if (answer instanceof Response) return answer;
      return shapes.answer ? jsonResponse(answer, shapes.status) : c.body(null, 204);
    });
  };

function valid(schema: z.ZodType, value: unknown, place: 'query' | 'body') {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 3)
    .map(
      ({ path, message }) =>
        `${path.length > 0 ? `"${path.join('.')}"` : `the ${place}`}: ${message.slice(0, 300)}`,
    );
  throw usageError(
    'bad_request',
    sentence`The request is not valid. ${problems.join('; ')}`,
    'Correct that. GET /api/openapi.json describes every field.',
  );
}

const json = (schema: z.ZodType | undefined) => schema && { 'application/json': { schema } };

function describe(
  method: Method,
  path: string,
  shapes: Shapes<z.ZodObject, z.ZodType, z.ZodType>,
): RouteConfig {
  const { summary, query, body, answer, status = 200, events, bytes, also = {}, open } = shapes;
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]);
  const content = {
    ...json(answer),
    ...(events && { 'text/event-stream': { schema: events } }),
    ...(bytes && { [bytes]: {} }),
  };
  const others = Object.entries(also).map(([code, [description, schema]]) => [
    code,
    { description, content: json(schema) },
  ]);
  return {
    method: method.toLowerCase() as Lowercase<Method>,
    path,
    summary,
    ...(open && { security: [] }),
    request: {
      params: z.object(Object.fromEntries(names)),
      query,
      body: body && { required: !body.safeParse({}).success, content: json(body)! },
    },
    responses: {
      ...(Object.keys(content).length > 0
        ? { [status]: { description: 'Done.', content } }
        : { 204: { description: 'Done.' } }),
      ...Object.fromEntries(others),
      default: { description: 'The cause, and the fix.', content: json(ErrorBody) },
    },
  };
}
