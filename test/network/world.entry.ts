// The hosts of a small Internet, all in this process. It notes each request as a line of JSON in the given file.
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import * as net from 'node:net';
import { createSecureContext } from 'node:tls';
import { Authority } from '../../src/sandbox/keys/certificates.ts';

const [log, authorityFile, modelUrl] = process.argv.slice(2);
const ADDRESS = '10.9.0.1';
const note = (entry) => appendFileSync(log, `${JSON.stringify(entry)}\n`);
const authority = new Authority();
writeFileSync(authorityFile, authority.certificate);

function passOn(request, response, url) {
  const { method, headers } = request;
  const outgoing = http.request(url, { method, headers }, (incoming) =>
    incoming.pipe(response.writeHead(incoming.statusCode, incoming.headers)),
  );
  request.pipe(outgoing.on('error', () => response.destroy()));
}

function serve(request, response) {
  note({ host: request.headers.host, path: request.url, headers: request.headers });
  if (request.method === 'POST' && request.url.startsWith('/v1'))
    passOn(request, response, modelUrl + request.url);
  else response.writeHead(request.headers.upgrade ? 426 : 200).end(`hello from ${request.headers.host}\n`);
}

/** After the upgrade it answers the client's first words with them and its key. */
function echoKey(request, socket) {
  socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n');
  socket.once('data', (words) => socket.end(`${words} ${request.headers['x-api-key']}\n`));
}

/** As ssh and some databases do, it speaks first. Then it echoes. */
const greet = (greeting) =>
  net.createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('error', () => {}).write(greeting);
    socket.pipe(socket);
  });

/** It alone knows the names that end in `.corp`. */
const proxy = http
  .createServer((request, response) => {
    note({ proxied: request.url, login: request.headers['proxy-authorization'] });
    passOn(request, response, `http://${ADDRESS}${new URL(request.url).pathname}`);
  })
  .on('connect', (request, client) => {
    note({ proxied: request.url, login: request.headers['proxy-authorization'] });
    const server = net.connect(Number(request.url.split(':')[1]), ADDRESS, () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(server).pipe(client);
    });
    for (const socket of [client, server])
      socket.on('error', () => [client, server].map((each) => each.destroy()));
  });

const SNICallback = (name, answer) => answer(null, createSecureContext(authority.issue(name)));
await Promise.all(
  [
    http.createServer(serve).on('upgrade', echoKey).listen(80, ADDRESS),
    https.createServer({ SNICallback }, serve).listen(443, ADDRESS),
    greet('SSH-2.0-world\r\n').listen(22, ADDRESS),
    greet('remote database\n').listen(5432, ADDRESS),
    greet('local database\n').listen(5432, '127.0.0.1'),
    proxy.listen(3128, '127.0.0.1'),
  ].map((server) => once(server, 'listening')),
);
console.log('ready');
process.stdin.on('end', () => process.exit()).resume();
