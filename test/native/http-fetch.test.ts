import dns from 'node:dns';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { httpFetch } from '../../src/executors/native/http-fetch.ts';
import { withVariables } from '../sandbox/setting.ts';
import { startSite } from './harness.ts';

const post = (url) => httpFetch(url, { method: 'POST', body: 'question' });

// Every name leads to loopback.
beforeEach(() => {
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_host, _options, answer) => answer(null, [{ address: '127.0.0.1', family: 4 }]));
  return () => lookup.mockRestore();
});

test('a proxy is used, but not for loopback or for what NO_PROXY names', async () => {
  const [proxy, site] = [await startSite('proxied'), await startSite('direct')];
  withVariables({ http_proxy: proxy.url, no_proxy: 'near.test' });
  const answers = [];
  for (const host of ['far.test', 'near.test', 'localhost', '127.0.0.1'])
    answers.push(await (await post(`http://${host}:${site.port}/`)).text());
  expect(answers).toEqual(['proxied', 'direct', 'direct', 'direct']);
});

test('a proxy may be named in capitals, and with no scheme', async () => {
  const [proxy, site] = [await startSite('proxied'), await startSite('direct')];
  withVariables({ http_proxy: undefined, HTTP_PROXY: proxy.host });
  expect(await (await post(`http://far.test:${site.port}/`)).text()).toBe('proxied');
});

test('a cancel ends the wait for a proxy that never opens its tunnel', async () => {
  const cancel = new AbortController();
  const proxy = createServer((socket) => {
    onTestFinished(() => void socket.destroy());
    cancel.abort();
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  withVariables({ https_proxy: `http://127.0.0.1:${proxy.address().port}`, no_proxy: 'near.test' });
  await expect(httpFetch('https://far.test/', { signal: cancel.signal })).rejects.toThrow('aborted');
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('a reply in %s is unpacked', async (encoding, pack) => {
  const site = await startSite((_, response) =>
    response.setHeader('content-encoding', encoding).end(pack('answer')),
  );
  expect(await (await post(site.url)).text()).toBe('answer');
});

test('a redirect is followed with its body, but never takes the key to another origin', async () => {
  const other = await startSite('other');
  const targets = { '/moved': '/echo', '/away': other.url, '/loop': '/loop' };
  const site = await startSite((request, response) => {
    if (request.url === '/echo') request.pipe(response);
    else if (request.url === '/empty') response.writeHead(204).end();
    else response.writeHead(307, { location: targets[request.url] }).end();
  });
  expect(await (await post(`${site.url}/moved`)).text()).toBe('question');
  const statuses = ['/away', '/loop', '/empty'].map(async (path) => (await post(site.url + path)).status);
  expect([await Promise.all(statuses), other.hits]).toEqual([[307, 307, 204], []]);
});
