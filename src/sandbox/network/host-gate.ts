import { matchesHost, parseHostPattern } from '../../contract/host-pattern.ts';
import { loadSettings } from '../../platform/config/load.ts';
import type { FilteredPolicy } from '../policy.ts';
import { configuredHosts } from './configured-hosts.ts';
import type { ShownPort } from './host-ports.ts';
import { knownHosts, TELEMETRY } from './known-hosts.ts';
import { remoteHosts } from './remote-hosts.ts';
import { watchers } from './watchers.ts';

/** While a connection waits for an answer, `chimera allow` may give one from another process. */
const RECHECK_MS = 200;

/** Decides which hosts one child may reach. */
export class HostGate {
  readonly #policy: FilteredPolicy;
  readonly #closed = new AbortController();
  #known: string[] | undefined;
  #configured: string[] | undefined;

  constructor(policy: FilteredPolicy) {
    this.#policy = policy;
  }

  get #watcher() {
    return watchers.get(this.#policy.filter.watcher);
  }

  #configuredHosts = () =>
    (this.#configured ??= [
      ...this.#policy.filter.mcpHosts,
      ...configuredHosts(this.#policy),
      ...remoteHosts(this.#policy.filter.workspace),
    ]);

  configuredPorts = (host: string) =>
    this.#configuredHosts()
      .map(parseHostPattern)
      .flatMap((pattern) => (pattern?.host === host && pattern.port) || []);

  /** `isKnown`: it needs no list. */
  async admit(host: string, port: number, isKnown: boolean): Promise<boolean> {
    const watcher = this.#watcher;
    const isWanted = !matchesHost(TELEMETRY, host, port);
    const allowed =
      isKnown || (await this.#isListed(host, port)) || (isWanted && (await this.#ask(host, port)));
    watcher?.note(host, port, allowed, isWanted);
    return allowed;
  }

  async #isListed(host: string, port: number) {
    return (
      matchesHost(this.#policy.allow.allow_host, host, port) ||
      matchesHost((this.#known ??= knownHosts(this.#policy)), host, port) ||
      matchesHost(this.#configuredHosts(), host, port) ||
      this.#isRemembered(host, port)
    );
  }

  #isRemembered = (host: string, port: number) =>
    loadSettings(this.#policy.filter.workspace).then(
      ({ settings }) => matchesHost(settings.allow_host, host, port),
      () => false,
    );

  async #ask(host: string, port: number) {
    const remembered = new AbortController();
    const recheck = async () => (await this.#isRemembered(host, port)) && remembered.abort('allowed');
    const timer = setInterval(recheck, RECHECK_MS);
    try {
      const withdrawn = AbortSignal.any([remembered.signal, this.#closed.signal]);
      return ((await this.#watcher?.ask(host, port, withdrawn)) ?? false) || remembered.signal.aborted;
    } finally {
      clearInterval(timer);
    }
  }

  tell(shown: ShownPort) {
    this.#watcher?.shown(shown);
  }

  close() {
    this.#closed.abort();
  }
}
