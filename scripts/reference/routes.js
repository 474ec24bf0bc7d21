// The API's reference, from the server's own OpenAPI document.
import { TurnOptions } from '../../src/contract/options.ts';
import { createApi } from '../../src/server/api.ts';
import { blocks, code, prose, table } from './markdown.js';

/** A route goes under the first heading whose pattern matches its path. */
const GROUPS = {
  Turns: /^\/api\/code\/(turns?|revert|redo|status|posture|verify|blame)\b/,
  Conversations: /^\/api\/code\/(sessions|activity)\b/,
  Tasks: /^\/api\/code\/tasks\b/,
  Races: /^\/api\/code\/races\b/,
  'Commits and pull requests': /^\/api\/code\/(commit|pr)\b/,
  'Workspaces and agents': /^\/api\/code\//,
  'The server': /^/,
};
const TURN_OPTIONS = Object.keys(TurnOptions.shape);

function inputOf({ parameters = [], requestBody }, schemas) {
  const body = requestBody?.content['application/json'].schema ?? {};
  const names = [
    ...parameters.filter((parameter) => parameter.in === 'query').map(({ name }) => `?${name}`),
    ...Object.keys((schemas[body.$ref?.split('/').at(-1)] ?? body).properties ?? {}),
  ];
  const own = names.filter((name) => !TURN_OPTIONS.includes(name));
  if (own.includes('attachments') && own.includes('stream')) return "[a turn's fields](#a-turns-fields)";
  const takesOptions = names.length - own.length > TURN_OPTIONS.length / 2;
  return [...(takesOptions ? own : names).map(code), ...(takesOptions ? ['turn options'] : [])].join(', ');
}

export function routes() {
  // No handler runs, so the routes need no app behind them.
  const { paths, components } = createApi({ app: {}, token: '' }, '127.0.0.1').getOpenAPI31Document({
    openapi: '3.1.0',
    info: {},
  });
  const byGroup = Object.groupBy(Object.keys(paths), (path) =>
    Object.keys(GROUPS).find((heading) => GROUPS[heading].test(path)),
  );
  const rowsOf = (path) =>
    Object.entries(paths[path]).map(([method, route]) => [
      code(`${method.toUpperCase()} ${path}`),
      prose(route.summary),
      inputOf(route, components.schemas),
    ]);
  return blocks(
    Object.keys(GROUPS).flatMap((heading) => [
      `### ${heading}`,
      table(['Route', 'Does', 'Takes'], byGroup[heading].flatMap(rowsOf)),
    ]),
  );
}
