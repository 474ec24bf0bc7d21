import { createSocket } from 'node:dgram';
import { closeSync, fstatSync, statSync } from 'node:fs';
import { createServer, isIPv6, type Server, Socket } from 'node:net';
import { constants } from 'node:os';
import { isLoopback } from '../../platform/proxy.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { checked, koffi, lastError, libc } from '../../platform/libc.ts';
import { AF_INET, AF_INET6, type Endpoint, endpointBytes } from './addresses.ts';
import { addLocalAddress, AF_NETLINK, listeners, NETLINK_ROUTE, NETLINK_SOCK_DIAG } from './netlink.ts';
import { socketIn } from './socket-maker.ts';

const socket = libc.func('int socket(int, int, int)');
const setsockopt = libc.func('int setsockopt(int, int, int, void *, int)');
const bind = libc.func('int bind(int, void *, int)');
const listen = libc.func('int listen(int, int)');
const connect = libc.func('int connect(int, void *, int)');

const [STREAM, DATAGRAM, NONBLOCK, CLOEXEC] = [1, 2, 0o4000, 0o2000000];
const [SOL_IP, IP_FREEBIND, SOL_SOCKET, SO_REUSEADDR] = [0, 15, 1, 2];
const ON = Buffer.from([1, 0, 0, 0]);
const BACKLOG = 4096;

let hostTable: number | undefined;

export const hostListeners = () =>
  listeners((hostTable ??= socket(AF_NETLINK, DATAGRAM | CLOEXEC, NETLINK_SOCK_DIAG)), process.pid);

/** A sandbox's network namespace, in which this process can listen and connect. */
export class Namespace {
  readonly #descriptor: number;
  readonly #pid: number;
  readonly #routes: number;
  readonly #table: number | undefined;

  /** `descriptor` is `/proc/PID/ns/net`, and stays the caller's. */
  constructor(descriptor: number, pid: number) {
    this.#descriptor = descriptor;
    this.#pid = pid;
    this.#routes = socketIn(descriptor, AF_NETLINK, DATAGRAM, NETLINK_ROUTE);
    this.#table = ifPresent(() => socketIn(descriptor, AF_NETLINK, DATAGRAM, NETLINK_SOCK_DIAG));
  }

  listeners = () => listeners(this.#table, this.#pid);

  holds = (thread: number) =>
    ifPresent(() => statSync(`/proc/${thread}/ns/net`).ino) === fstatSync(this.#descriptor).ino;

  /** At any address: the namespace takes it for its own. */
  listen(at: Endpoint, onConnection: (socket: Socket) => void): Server {
    if (!isLoopback(at.address)) addLocalAddress(this.#routes, at.address);
    const fd = this.#open(at, STREAM, (made, name) => {
      bindAnyway(made, name);
      checked('listen', listen(made, BACKLOG));
    });
    return createServer({ allowHalfOpen: true, noDelay: true }, onConnection)
      .on('error', () => {})
      .listen({ fd, backlog: BACKLOG, exclusive: true });
  }

  listenForDatagrams(at: Endpoint) {
    return createSocket('udp4')
      .on('error', () => {})
      .bind({ fd: this.#open(at, DATAGRAM, bindAnyway), exclusive: true });
  }

  /** A refusal comes as an error of the socket. */
  connect(to: Endpoint): Socket {
    const fd = this.#open(to, STREAM, (made, name) => {
      if (connect(made, name, name.length) < 0 && koffi.errno() !== constants.errno.EINPROGRESS)
        throw lastError('connect');
    });
    return new Socket({ fd, readable: true, writable: true, allowHalfOpen: true }).setNoDelay();
  }

  #open(endpoint: Endpoint, type: number, prepare: (socket: number, name: Buffer) => void) {
    const made = socketIn(this.#descriptor, isIPv6(endpoint.address) ? AF_INET6 : AF_INET, type | NONBLOCK);
    try {
      prepare(made, endpointBytes(endpoint));
      return made;
    } catch (error) {
      closeSync(made);
      throw error;
    }
  }

  close() {
    closeSync(this.#routes);
    if (this.#table !== undefined) closeSync(this.#table);
  }
}

/** Also while earlier connections linger, and before bubblewrap has brought loopback up. */
function bindAnyway(made: number, name: Buffer) {
  setsockopt(made, SOL_SOCKET, SO_REUSEADDR, ON, ON.length);
  setsockopt(made, SOL_IP, IP_FREEBIND, ON, ON.length);
  checked('bind', bind(made, name, name.length));
}
