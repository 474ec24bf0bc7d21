// All of this is on loopback, where 127.0.0.2 stands for a public address. The proxy connects to nothing.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { download } from '../../src/executors/native/web/download.ts';
import { withVariables } from '../sandbox/setting.ts';
import { startSite } from './harness.ts';

vi.mock('../../src/executors/native/web/addresses.ts', async (original) => ({
  ...(await original()),
  isPublicAddress: (address) => address === '127.0.0.2',
}));

const ADDRESSES = { 'public.test': '127.0.0.2', 'private.test': '127.0.0.1' };

async function get(url, allowed = []) {
  async function resolve(host) {
    if (!ADDRESSES[host]) throw Object.assign(new Error(host), { code: 'ENOTFOUND' });
    return [{ address: ADDRESSES[host], family: 4 }];
  }
  const options = { allowed, resolve, signal: new AbortController().signal, onResponse() {} };
  return String((await download(new URL(url), options)).body);
}

/** Answers requests itself, also those in a tunnel. `hellos` holds the first bytes of each TLS client. */
async function useProxy(no_proxy = '') {
  const [asked, hellos] = [[], []];
  const proxy = createServer((request, response) => {
    asked.push(`GET ${request.url} for ${request.headers.host}`);
    if (request.url === '/inward') response.writeHead(302, { location: 'http://private.test/' });
    response.end('proxied');
  });
  proxy.on('connect', ({ url, headers }, socket) => {
    asked.push(`CONNECT ${url} as ${atob(headers['proxy-authorization'].slice('Basic '.length))}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    if (url.endsWith(':80')) proxy.emit('connection', socket);
    else socket.once('data', (hello) => hellos.push(String(hello)) && socket.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close().closeAllConnections());
  const url = `http://me:pw@127.0.0.1:${proxy.address().port}`;
  withVariables({ http_proxy: url, https_proxy: url, no_proxy });
  return { asked, hellos };
}

test('a proxy is asked for the address that was checked, and the site for its name', async () => {
  const { asked, hellos } = await useProxy();
  expect(await get('http://public.test/a')).toBe('proxied');
  await expect(get('https://public.test/')).rejects.toThrow('Could not fetch');
  expect(asked).toEqual([
    'CONNECT 127.0.0.2:80 as me:pw',
    'GET /a for public.test',
    'CONNECT 127.0.0.2:443 as me:pw',
  ]);
  expect(hellos).toEqual([expect.stringContaining('public.test')]);
});

test('a proxy is no way to a private address, nor to a name that only it knows', async () => {
  const { asked } = await useProxy();
  await expect(get('http://private.test/')).rejects.toThrow('private or loopback');
  await expect(get('http://wiki.test/')).rejects.toThrow(/ENOTFOUND.*--allow-fetch wiki.test/);
  expect(asked).toEqual([]);
  await expect(get('http://public.test/inward')).rejects.toThrow('private or loopback');
  expect(await get('http://wiki.test/', ['wiki.test'])).toBe('proxied');
  expect(asked.slice(2)).toEqual(['GET http://wiki.test/ for wiki.test']);
});

test('NO_PROXY and loopback go direct', async () => {
  const { asked } = await useProxy('other.test, private.test');
  const site = await startSite('direct');
  expect(await get(`http://private.test:${site.port}/`, ['private.test'])).toBe('direct');
  expect(await get(site.url, [site.host])).toBe('direct');
  expect(asked).toEqual([]);
});
