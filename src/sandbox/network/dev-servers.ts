import type { DevServer } from '../../contract/task.ts';
import type { ShownPort } from './host-ports.ts';

/** From here up, the system chose the port, and no person will type it. */
const FIRST_EPHEMERAL_PORT = 32768;

/** The ports that a person would open. */
export const devServers = (ports: ShownPort[]): DevServer[] =>
  ports
    .filter(({ port, isAgents }) => port < FIRST_EPHEMERAL_PORT && !isAgents)
    .sort((a, b) => a.port - b.port)
    .map(({ port, hostPort }) => ({ port, url: `http://localhost:${hostPort}` }));
