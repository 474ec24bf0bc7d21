import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { SERVER_TOKEN, startServer } from '../support/server.ts';
import { MIB, nested, refusalOf, TAKEN } from './capped.ts';

const agent = { provider: 'custom', provider_command: scriptedAgent(), sandbox: 'off', verify: false };
const hanging = { ...agent, message: script({ hang: 'until cancel' }) };

const serverOf = async (place) => (place.server ??= await startServer(place.workspace, place.options));

/** `answer` is the response, as soon as it begins. A server may send it before it has the whole body. */
function send({ url }, method, path, body) {
  const outgoing = httpRequest(url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${SERVER_TOKEN}`, connection: 'keep-alive' },
  }).on('error', () => {});
  // Once it has its answer, the request no longer hears of a write that fails.
  outgoing.on('socket', (socket) => socket.on('error', () => {}));
  outgoing.end(body);
  const answer = once(outgoing, 'response').then(([response]) => response);
  answer.catch(() => {});
  return { outgoing, answer };
}

const outcome = async (response) => (response.statusCode < 300 ? TAKEN : refusalOf(await json(response)));

/** Of two equal keys the later counts, so `ignored` may be any JSON. */
async function posture(place, ignored, size = 0) {
  const body = `{"provider": ${ignored}, ${JSON.stringify(agent).slice(1)}`.padEnd(size);
  return outcome(await send(await serverOf(place), 'POST', '/api/code/posture', body).answer);
}

/** null once all have been answered otherwise. */
const firstRefusal = (requests) =>
  Promise.any(
    requests.map(async ({ answer }) =>
      (await answer).statusCode === 429 ? outcome(await answer) : Promise.reject(),
    ),
  ).catch(() => null);

/** Turns that queue behind one that holds the workspace. One that is taken ends as busy, after `wait` seconds. */
async function queueing(place, { count, wait, attachments }) {
  const server = await serverOf(place);
  const { turn_id } = await server.client.startTurn(hanging);
  const body = Buffer.from(JSON.stringify({ ...hanging, wait, attachments }));
  const requests = Array.from({ length: count }, () => send(server, 'POST', '/api/code/turns', body));
  const refusal = await firstRefusal(requests);
  if (!refusal) {
    const statuses = await Promise.all(requests.map(async ({ answer }) => (await answer).statusCode));
    expect(new Set(statuses)).toEqual(new Set([409]));
  }
  // Taken however full the server is.
  expect((await server.request('POST', '/api/code/turns/none/cancel')).status).toBe(404);
  for (const { outgoing } of requests) outgoing.destroy();
  expect((await server.request('GET', `/api/code/turns/${turn_id}`)).status).toBe(409);
  if (!refusal) await server.client.cancel(turn_id);
  return refusal ?? TAKEN;
}

const image = { type: 'image', media_type: 'image/png', data: 'A'.repeat(15 * MIB) };

export const http = [
  {
    limit: 'A request body',
    how: 'by size',
    sizes: [64 * MIB, 128 * MIB],
    refusal: /more than 67108864 bytes.*Send less/,
    run: (place, size) => posture(place, '0', size),
  },
  {
    limit: 'A request body',
    how: 'by nesting',
    sizes: [31, 10_000_000],
    refusal: /more than 32 levels.*Send less/,
    run: (place, depth) => posture(place, nested(depth)),
  },
  {
    limit: 'A request body',
    how: 'by values',
    sizes: [99_990, 10_000_000],
    refusal: /more than 200,000 values.*Send less/,
    run: (place, count) => posture(place, `[${'{},'.repeat(count)}0]`),
  },
  {
    limit: 'A message',
    how: 'over HTTP',
    sizes: [4_000_000, 30_000_000],
    refusal: /"message": Too big.*4000000 characters.*Correct that/,
    async run(place, size) {
      const { request } = await serverOf(place);
      const body = { ...agent, stream: false, message: 'a'.repeat(size) };
      const receipt = await (await request('POST', '/api/code/turn', body)).json();
      return refusalOf(receipt) ?? (receipt.answer.length > 0 && TAKEN);
    },
  },
  {
    limit: 'Open event streams',
    sizes: [256, 400],
    refusal: /256 event streams open.*Close the streams/,
    async run(place, count) {
      const server = await serverOf(place);
      const open = () => send(server, 'GET', '/api/code/activity');
      const streams = Array.from({ length: count }, open);
      const refusal = await firstRefusal(streams);
      for (const { outgoing } of streams) outgoing.destroy();
      // Those that were closed make room again.
      await expect
        .poll(async () => {
          const { outgoing, answer } = open();
          return (await answer.finally(() => outgoing.destroy())).statusCode;
        })
        .toBe(200);
      return refusal ?? TAKEN;
    },
  },
  {
    limit: 'Requests that wait or work',
    how: 'by count',
    sizes: [
      { count: 64, wait: 0.3 },
      { count: 300, wait: 600 },
    ],
    refusal: /working on 64 requests.*Wait for an answer/,
    run: queueing,
  },
  {
    limit: 'Requests that wait or work',
    how: 'by size',
    sizes: [
      { count: 17, wait: 0, attachments: [image] },
      { count: 30, wait: 600, attachments: [image] },
    ],
    refusal: /more than 256 MiB.*Wait for an answer/,
    run: queueing,
  },
  {
    limit: 'Races that have not ended',
    sizes: [16, 100],
    refusal: /16 races have not ended.*Wait for one/,
    async run(place, count) {
      const { request } = await serverOf(place);
      const { provider, provider_command, ...options } = hanging;
      const body = { ...options, agents: Array(2).fill({ provider, provider_command }) };
      for (let started = 0; started < count; started++) {
        const refusal = refusalOf(await (await request('POST', '/api/code/races', body)).json());
        if (refusal) return refusal;
      }
      return TAKEN;
    },
  },
];
