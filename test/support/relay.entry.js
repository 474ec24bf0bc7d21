// Carries connections in or out of a network namespace: `relay FROM TO`, each a loopback port or a socket's path.
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const address = (name) => (/^\d+$/.test(name) ? { host: '127.0.0.1', port: Number(name) } : { path: name });

export const relay = (from, to) =>
  createServer((socket) => pipeline(socket, connect(address(to)), socket, () => {})).listen(address(from));

if (import.meta.main) {
  relay(process.argv[2], process.argv[3]).on('listening', () => console.log('listening'));
  process.stdin.on('close', () => process.exit()).resume();
}
