import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { call, edit, fetchUrl, promptOf, read, say, startSite, textOf, useModel } from '../native/harness.ts';
import { writeFiles } from '../support/tree.ts';
import { chimera } from '../support/cli.ts';
import { MIB, refusalOf, sparseFile, TAKEN } from './capped.ts';
import { replyTo } from './mcp-server.entry.ts';
import { SHAPES } from './protocol.ts';

const model = useModel();

const NATIVE = ['run', '--agent', 'native', '--model', 'local/scripted', '--no-repo-map', '--no-verify'];

/** What the model is told of one tool call. */
async function using(place, step, ...flags) {
  model.play(step);
  const receipt = await place.cli([...NATIVE, ...flags, 'Go']);
  const result = textOf(model.requests.at(-1).messages.findLast(({ role }) => role === 'tool'));
  return refusalOf(receipt) ?? (result.includes(TAKEN) ? TAKEN : result);
}

async function fetching(place, handler) {
  const site = await startSite(handler);
  return using(place, fetchUrl(site.url), '--allow-fetch', site.host);
}

const overHttp = (type, frame) => async () => {
  const { url } = await startSite(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const reply = replyTo(await json(request));
    if (reply) response.writeHead(200, { 'content-type': type }).end(frame(reply));
    else response.writeHead(202).end();
  });
  return { url };
};

const TRANSPORTS = {
  stdio: () => ({ command: process.execPath, args: [join(import.meta.dirname, 'mcp-server.entry.ts')] }),
  HTTP: overHttp('application/json', (reply) => reply),
  'an event stream': overHttp('text/event-stream', (reply) => `event: message\r\ndata: ${reply}\r\n\r\n`),
};

const mcpCase = (transport, shape, sizes, cause) => ({
  limit: 'A message from an MCP server',
  how: `by ${shape}, over ${transport}`,
  sizes,
  refusal: new RegExp(`${cause}.*Ask it for less`),
  async run(place, size) {
    place.configure({ mcp_servers: { a: await TRANSPORTS[transport]() } });
    return using(place, call('mcp__a__reply', { parts: SHAPES[shape](size) }));
  },
});

export const native = [
  mcpCase('stdio', 'size', [10 * MIB - 200, 60 * MIB], 'more than 10 MiB'),
  mcpCase('HTTP', 'size', [10 * MIB - 200, 60 * MIB], 'more than 10 MiB'),
  mcpCase('an event stream', 'nesting', [250, 5_000_000], 'more than 256 levels'),
  {
    limit: '`read_file`',
    how: 'on short lines',
    sizes: [64 * MIB, 100e9],
    refusal: /the file tools take 67108864.*Use search/,
    run: (place, size) =>
      using(
        place,
        read(sparseFile('a', size, `${TAKEN}\n`.padEnd(Math.min(size, 64 * MIB), 'a\r\n')), { limit: 1 }),
      ),
  },
  {
    limit: '`edit_file`, `write_file`',
    sizes: [1_000_000, 10_000_000],
    refusal: /more than 1000000 lines.*shell command/,
    async run(place, lines) {
      writeFiles(place.workspace, { big: `${'a\r\n'.repeat(lines - 1)}b\r\n` });
      const result = await using(place, edit('big', 'b', 'c'));
      rmSync(join(place.workspace, 'big'));
      return result === 'Changed big.' ? TAKEN : result;
    },
  },
  {
    limit: '`fetch_url`',
    how: 'by size, once unpacked',
    sizes: [5 * MIB, 200 * MIB],
    refusal: /larger than 5 MiB.*smaller/,
    run(place, size) {
      // Members of a gzip stream follow each other.
      const body = Buffer.concat(Array(size / MIB).fill(gzipSync(TAKEN.padEnd(MIB))));
      return fetching(place, (_, response) => response.setHeader('content-encoding', 'gzip').end(body));
    },
  },
  {
    limit: '`fetch_url`',
    how: 'by tags',
    sizes: [149_990, 1_500_000],
    refusal: /more than 150000 tags.*smaller/,
    run: (place, count) => fetching(place, TAKEN + '<b>'.repeat(count)),
  },
  {
    limit: 'A regular expression in `search`',
    sizes: ['(a+)+b|taken', '((a{1000}){1000}){1000}'],
    refusal: /exceeds size limit/,
    async run(place, pattern) {
      const path = sparseFile('a', 100_006, `${'a'.repeat(100_000)}\n${TAKEN}`);
      return using(place, call('search', { path, pattern }));
    },
  },
  {
    limit: 'A reply from the model',
    sizes: [2_000_000, 4_000_000],
    refusal: /more than 2,000,000 characters.*Try another model/,
    async run(place, length) {
      model.play(say('a'.repeat(length)));
      const receipt = await place.cli([...NATIVE, 'Go']);
      return refusalOf(receipt) ?? (receipt.answer.length > 0 && TAKEN);
    },
  },
  {
    limit: 'An `AGENTS.md`',
    sizes: [64_000, 20_000_000],
    refusal: /first 64,000 characters of AGENTS\.md.*Shorten it/,
    async run(place, length) {
      writeFiles(place.workspace, { 'AGENTS.md': TAKEN.padStart(length, 'a\n') });
      const { stderr } = await chimera([...NATIVE, '--json', 'Go'], place.options);
      rmSync(join(place.workspace, 'AGENTS.md'));
      return stderr || (promptOf(model.requests.at(-1)).includes(TAKEN) && TAKEN);
    },
  },
];
