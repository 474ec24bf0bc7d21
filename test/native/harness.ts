// The whole turn pipeline and the real provider packages, against a scripted model on loopback.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { LLMock } from '@copilotkit/aimock';
import { afterAll, beforeAll, beforeEach, onTestFinished } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { writeFiles } from '../support/tree.ts';

export const call = (name, input) => ({
  toolCalls: [{ name, arguments: typeof input === 'string' ? input : JSON.stringify(input) }],
});
/** Several calls in one model step. */
export const together = (...steps) => ({ toolCalls: steps.flatMap((step) => step.toolCalls) });
export const say = (content) => ({ content });
export const read = (path, more) => call('read_file', { path, ...more });
export const write = (path, content = 'new\n') => call('write_file', { path, content });
export const edit = (path, old_string, new_string, more) =>
  call('edit_file', { path, old_string, new_string, ...more });
export const shell = (command, more) => call('run_shell', { command, ...more });
export const fetchUrl = (url, more) => call('fetch_url', { url, ...more });

export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '');
export const promptOf = (request) => request.messages.map(textOf).join('\n');
export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name);

/**
 * Points every provider at one mock for this test file. `play` takes the replies in order, each a
 * response or a function of the request, and says "Done." after them. `answer` takes one function for all.
 */
export function useModel() {
  const mock = new LLMock({ port: 0 });
  let respond;
  const model = {
    mock,
    requests: [],
    answer: (responder) => void (respond = responder),
    play: (...steps) =>
      model.answer((request) => {
        const step = steps.shift() ?? say('Done.');
        return typeof step === 'function' ? step(request) : step;
      }),
  };
  beforeAll(() => mock.start());
  beforeEach(() => {
    Object.assign(process.env, {
      ANTHROPIC_API_KEY: 'anthropic-test-key',
      ANTHROPIC_BASE_URL: mock.url,
      OPENAI_API_KEY: 'openai-test-key',
      OPENAI_BASE_URL: `${mock.url}/v1`,
      GEMINI_API_KEY: 'gemini-test-key',
      GOOGLE_GEMINI_BASE_URL: mock.url,
      OPENROUTER_API_KEY: 'openrouter-test-key',
      OPENROUTER_BASE_URL: `${mock.url}/api/v1`,
      CHIMERA_LOCAL_URL: `${mock.url}/v1`,
    });
    model.requests.length = 0;
    model.play();
    mock.clearFixtures().addFixture({
      match: { predicate: () => true },
      chunkSize: 4096,
      response(request) {
        model.requests.push(request);
        return respond(request);
      },
    });
  });
  afterAll(() => mock.stop());
  return model;
}

/** One native turn. `onEvent(event, {cancel, answer, reply})` sees each event as it comes. */
export async function runTurn(workspace, { onEvent, ...request } = {}) {
  const app = createApp({ workspace });
  try {
    const defaults = {
      message: 'Do the work.',
      provider: 'native',
      model: 'local/scripted',
      verify: false,
      repo_map: false,
    };
    const { turnId, receipt } = await app.startTurn({ ...defaults, ...request });
    const controls = {
      cancel: () => app.cancel(turnId),
      answer: (id, allow) => app.answer(turnId, id, allow),
      reply: (id, values) => app.reply(turnId, id, values),
    };
    const events = [];
    for await (const batch of app.events(turnId)) {
      for (const event of batch) {
        events.push(event);
        await onEvent?.(event, controls);
      }
    }
    const of = (name) => events.filter(({ event }) => event === name).map(({ data }) => data);
    return {
      receipt: await receipt,
      of,
      events,
      notices: of('notice'),
      results: of('tool').filter(({ ok }) => ok !== null),
    };
  } finally {
    await app.close();
  }
}

/** Options that put a person in front of the turn, who answers each request with `decide(permission)`. */
export const answering = (decide) => ({
  interactive: true,
  async onEvent({ event, data }, { answer }) {
    if (event === 'permission' && data.answer === 'pending') answer(data.id, await decide(data));
  },
});

export async function undoTurn(workspace, { turn_id }) {
  const app = createApp({ workspace });
  return app.undo(turn_id).finally(() => app.close());
}

/** A loopback server for this test. `hits` lists the paths that were asked for. */
export async function startSite(handler) {
  const hits = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    if (typeof handler === 'string') response.setHeader('content-type', 'text/html').end(handler);
    else handler(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, host: `127.0.0.1:${port}`, port, hits };
}

/** Stands between the providers and the mock. `intercept(response, forward, number)` returns true if it has answered. */
export async function startProxy(model, intercept = () => false) {
  const bodies = [];
  const site = await startSite(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    bodies.push(JSON.parse(body));
    const forward = async () => {
      const headers = { 'content-type': 'application/json' };
      return (await fetch(model.mock.url + request.url, { method: 'POST', headers, body })).text();
    };
    if (!(await intercept(response, forward, bodies.length)))
      response.setHeader('content-type', 'text/event-stream').end(await forward());
  });
  for (const [name, value] of Object.entries(process.env))
    if (value.startsWith(model.mock.url)) process.env[name] = value.replace(model.mock.url, site.url);
  return { ...site, bodies };
}

export const WIRE_MODELS = [
  'anthropic/claude-sonnet-4-5',
  'openai/gpt-5',
  'google/gemini-3.5-flash',
  'openrouter/anthropic/claude-sonnet-4.5',
  'local/scripted',
];

export const notesOverStdio = {
  command: process.execPath,
  args: [join(import.meta.dirname, 'mcp-server.entry.ts')],
};

/** Puts MCP servers in the user's config for this test. */
export function useServers(mcp_servers) {
  writeFiles(process.env.CHIMERA_HOME, { 'config.jsonc': JSON.stringify({ mcp_servers }) });
  onTestFinished(() => rmSync(join(process.env.CHIMERA_HOME, 'config.jsonc')));
}
