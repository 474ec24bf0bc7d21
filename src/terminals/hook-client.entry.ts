// A hook's command where there is no curl: passes its input to the socket, and prints the reply.
import { request } from 'node:http';

process.stdin.pipe(
  request({ socketPath: process.argv[2], method: 'POST' }, (reply) => reply.pipe(process.stdout)),
);
