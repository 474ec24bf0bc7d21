import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { chimeraFolders, isInside } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import { type Endpoint, reachableAt } from './addresses.ts';
import { notePort, type ShownPort } from './host-ports.ts';
import { hostListeners, type Namespace } from './namespace.ts';
import { splice } from './streams.ts';

/** A port is shown just before its server listens, so for this long it stays without one. */
const GRACE_MS = 1000;
const MAX_PORTS = 256;

interface Shown {
  opened: Promise<unknown>;
  server: Server;
  sinceMs: number;
  hostPort?: number;
  isAgents?: boolean;
  forget?(): void;
}

/** Shows the servers of one sandbox on the host's loopback. */
export class Inbound {
  readonly #namespace: Namespace;
  readonly #workspace: string;
  readonly #onShown: (shown: ShownPort) => void;
  readonly #shown = new Map<number, Shown>();
  /** A copy of a workspace leaves the usual port to the workspace itself. */
  readonly #isCopy: boolean;

  constructor(namespace: Namespace, workspace: string, onShown: (shown: ShownPort) => void) {
    this.#namespace = namespace;
    this.#workspace = workspace;
    this.#onShown = onShown;
    this.#isCopy = isInside(realPath(chimeraFolders().state)!, workspace);
  }

  get isEmpty() {
    return this.#shown.size === 0;
  }

  holds = (hostPort: number) => this.#shown.values().some((shown) => shown.hostPort === hostPort);

  /** Those that listen just now. */
  ports(): ShownPort[] {
    const listeners = this.isEmpty ? [] : this.#namespace.listeners();
    return [...this.#shown].flatMap(([port, { hostPort, isAgents }]) =>
      hostPort && listeners.some((listener) => listener.port === port) ? { port, hostPort, isAgents } : [],
    );
  }

  markAsAgents() {
    for (const { port, hostPort } of this.ports()) {
      this.#shown.get(port)!.isAgents = true;
      notePort({ workspace: this.#workspace, port, hostPort, isAgents: true });
    }
  }

  /** On the same port of the host if that is free, else on any. */
  async show({ port }: Endpoint) {
    if (!this.#shown.has(port) && this.#shown.size < MAX_PORTS) {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
        this.#pass(client, port),
      );
      const shown: Shown = { server: server.on('error', () => {}), sinceMs: 0, opened: Promise.resolve() };
      this.#shown.set(port, shown);
      shown.opened = this.#open(shown, port).catch(() => {});
    }
    const shown = this.#shown.get(port);
    if (shown) shown.sinceMs = performance.now();
    await shown?.opened;
  }

  async #open(shown: Shown, port: number) {
    const listenOn = (hostPort: number) => once(shown.server.listen(hostPort, '127.0.0.1'), 'listening');
    const isFree = !this.#isCopy && !hostListeners().some((listener) => listener.port === port);
    await listenOn(isFree ? port : 0).catch(() => listenOn(0));
    const hostPort = (shown.server.address() as AddressInfo).port;
    Object.assign(shown, { hostPort, forget: notePort({ workspace: this.#workspace, port, hostPort }) });
    this.#onShown({ port, hostPort });
  }

  #pass(client: Socket, port: number) {
    client.on('error', () => {});
    try {
      const { address } = this.#namespace.listeners().find((listener) => listener.port === port)!;
      splice(client, this.#namespace.connect({ address: reachableAt(address), port }));
    } catch {
      client.resetAndDestroy();
    }
  }

  /** Shows exactly these. */
  update(listeners: Endpoint[]) {
    for (const listener of listeners) if (!this.#shown.has(listener.port)) void this.show(listener);
    for (const [port, { sinceMs }] of this.#shown)
      if (performance.now() - sinceMs > GRACE_MS && !listeners.some((listener) => listener.port === port))
        void this.#hide(port);
  }

  async #hide(port: number) {
    const shown = this.#shown.get(port)!;
    this.#shown.delete(port);
    await shown.opened;
    shown.forget?.();
    shown.server.close();
  }

  close = () => Promise.all([...this.#shown.keys()].map((port) => this.#hide(port)));
}
