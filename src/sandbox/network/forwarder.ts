// Joins one sandbox's network to the host's. A relay is a listener of ours inside, at the address that the child
// connects to. Under the write log it exists for just that connection, so the child can still use the port itself.
import type { Socket as DatagramSocket } from 'node:dgram';
import { isIP, type Server, type Socket } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { parseHostPattern } from '../../contract/host-pattern.ts';
import { authority, isLoopback } from '../../platform/proxy.ts';
import { ifPresent } from '../../platform/real-path.ts';
import type { SocketCall } from '../write-log/messages.ts';
import { tellProgram } from '../write-log/write-to-stderr.ts';
import { type Endpoint, reachableAt } from './addresses.ts';
import { serverPorts, shownPorts } from './host-ports.ts';
import { Inbound } from './inbound.ts';
import { NameServer } from './name-server.ts';
import { hostListeners, Namespace } from './namespace.ts';
import { Outbound, type OutboundSetup } from './outbound.ts';

const POLL_MS = 200;
/** A relay waits this long for a connection that was announced and does not come. */
const RELAY_MS = 10_000;
/** What a child sent just before its end gets this long to go out. */
const FLUSH_MS = 1000;
const FLUSH_STEP_MS = 5;
/** A child must not use up this process's descriptors. */
const MAX_RELAYS = 2000;
const MAX_CONNECTIONS = 10_000;
/** Without the write log nothing tells the port in advance. */
const USUAL_PORTS = [22, 80, 443];

interface Relay {
  at: Endpoint;
  server: Server;
  /** The threads whose connections are still to come, where the write log tells. */
  callers: number[];
  timer?: NodeJS.Timeout;
}

const keyOf = ({ address, port }: Endpoint) => authority(address, port);

export class Forwarder {
  readonly #namespace: Namespace;
  readonly #names = new NameServer();
  readonly #dns: DatagramSocket;
  readonly inbound: Inbound;
  readonly #outbound: Outbound;
  readonly #workspace: string;
  readonly #relays = new Map<string, Relay>();
  readonly #clients = new Set<Socket>();
  /** The write log tells of each `connect` and `listen` before it happens. */
  readonly #isTold: boolean;
  #poll: NodeJS.Timeout | undefined;

  constructor(namespace: { descriptor: number; pid: number }, setup: OutboundSetup) {
    const { policy, log } = setup;
    this.#isTold = log !== undefined;
    this.#workspace = policy.copy ?? policy.workspace;
    this.#namespace = new Namespace(namespace.descriptor, namespace.pid);
    this.#outbound = new Outbound(setup);
    this.inbound = new Inbound(this.#namespace, this.#workspace, (shown) => this.#outbound.gate.tell(shown));
    const patterns = policy.allow.allow_host.flatMap((text) => parseHostPattern(text) ?? []);
    const ports = [...USUAL_PORTS, ...patterns.flatMap(({ port }) => port ?? [])];
    const prepare = (address: string, more: number[] = []) => {
      for (const port of this.#isTold ? [] : [...ports, ...more]) this.#relay({ address, port });
    };
    this.#dns = this.#namespace.listenForDatagrams({ address: '127.0.0.1', port: 53 });
    this.#dns.on('message', (query, from) => {
      const { reply, address } = this.#names.answer(query) ?? {};
      const name = address && this.#names.nameOf(address);
      if (name && !this.#isTold) prepare(address, this.#outbound.knownPorts(name));
      if (reply) this.#dns.send(reply, from.port, from.address, () => {});
    });
    for (const { host } of patterns) if (isIP(host) && !isLoopback(host)) prepare(host);
    if (!this.#isTold) this.#update();
  }

  /** Makes ready for a call that the child is about to make. */
  async prepare(call: SocketCall) {
    if (call.name === 'listen') {
      this.#pollSoon();
      if (call.port !== 0) await this.inbound.show(call);
    } else if (call.name === 'connect') {
      const to = { address: reachableAt(call.address), port: call.port };
      const isOwn = () => this.#ownListeners().some(({ port }) => port === to.port);
      if (!isLoopback(to.address) || (!isOwn() && this.#onHost(to))) this.#relay(to, call.thread);
    }
  }

  #ownListeners = () => this.#namespace.listeners().filter((at) => !this.#relays.has(keyOf(at)));

  /** The server on the host that stands for a loopback address. Another sandbox of the workspace comes first. */
  #onHost({ address, port }: Endpoint): Endpoint | undefined {
    const sibling = shownPorts(this.#workspace).find(
      (shown) => shown.port === port && !this.inbound.holds(shown.hostPort),
    );
    if (sibling) return { address: '127.0.0.1', port: sibling.hostPort };
    const covering = [address, '::', ...(isIP(address) === 4 ? ['0.0.0.0'] : [])];
    const listens = hostListeners().some((at) => at.port === port && covering.includes(at.address));
    return listens && !this.inbound.holds(port) && !serverPorts().includes(port)
      ? { address, port }
      : undefined;
  }

  #relay(at: Endpoint, caller?: number) {
    const key = keyOf(at);
    if (!this.#relays.has(key) && this.#relays.size < MAX_RELAYS) {
      const server = ifPresent(() => this.#namespace.listen(at, (client) => this.#accept(client, at)));
      if (server) this.#relays.set(key, { at, server, callers: [] });
    }
    const relay = this.#relays.get(key);
    if (!relay || caller === undefined) return;
    relay.callers.push(caller);
    relay.timer = relay.timer?.refresh() ?? setTimeout(() => this.#closeRelay(relay), RELAY_MS);
  }

  #closeRelay({ at, server, timer }: Relay) {
    clearTimeout(timer);
    server.close();
    this.#relays.delete(keyOf(at));
  }

  #accept(client: Socket, at: Endpoint) {
    const relay = this.#relays.get(keyOf(at));
    const caller = relay?.callers.shift();
    if (caller && relay!.callers.length === 0) this.#closeRelay(relay!);
    this.#clients.add(client.on('error', () => {}).on('close', () => this.#clients.delete(client)));
    const to = isLoopback(at.address) ? this.#onHost(at) : at;
    if (!to || this.#clients.size > MAX_CONNECTIONS) return void client.resetAndDestroy();
    const tell = (line: string) => caller && this.#namespace.holds(caller) && tellProgram(caller, line);
    this.#outbound.carry(client, this.#names.nameOf(to.address) ?? to.address, to.port, { tell });
  }

  #pollSoon() {
    this.#poll ??= setTimeout(() => this.#update(), POLL_MS);
  }

  /** Finds the servers that have ended, and without the write log those that have started, on both sides. */
  #update() {
    this.#poll = undefined;
    const own = this.#ownListeners();
    this.inbound.update(own);
    if (!this.#isTold) this.#mirrorHost(own);
    if (!this.#isTold || !this.inbound.isEmpty) this.#pollSoon();
  }

  #mirrorHost(own: Endpoint[]) {
    const siblings = shownPorts(this.#workspace).map(({ port }) => ({ address: '127.0.0.1', port }));
    const wanted = [...hostListeners(), ...siblings]
      .flatMap(({ address, port }) =>
        (address === '::' ? ['127.0.0.1', '::1'] : [reachableAt(address)]).map((each) => ({
          address: each,
          port,
        })),
      )
      .filter(({ address, port }) => isLoopback(address) && !own.some((at) => at.port === port));
    const keys = new Set(wanted.map(keyOf));
    for (const [key, relay] of this.#relays)
      if (isLoopback(relay.at.address) && !keys.has(key)) this.#closeRelay(relay);
    for (const at of wanted) if (!this.#relays.has(keyOf(at)) && this.#onHost(at)) this.#relay(at);
  }

  /** For when the child's tree is gone. */
  async close() {
    clearTimeout(this.#poll);
    this.#outbound.gate.close();
    await this.inbound.close();
    // A last connection may not have been accepted yet.
    if (this.#relays.size > 0) await pause(FLUSH_STEP_MS);
    const isSending = () => this.#clients.values().some((client) => !client.readableEnded);
    for (let waitedMs = 0; waitedMs < FLUSH_MS && isSending(); waitedMs += FLUSH_STEP_MS)
      await pause(FLUSH_STEP_MS);
    for (const relay of this.#relays.values()) this.#closeRelay(relay);
    for (const client of this.#clients) client.destroy();
    this.#dns.close();
    this.#namespace.close();
  }
}
