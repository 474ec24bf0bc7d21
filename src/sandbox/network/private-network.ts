// What `spawnChild` needs for a child behind the filter. Most children never open a socket, so under the write log
// the rest of this folder loads only when one does.
import { closeSync, openSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { PROXY_VARIABLE, TOOL_PROXY_VARIABLE } from '../../platform/proxy.ts';
import { ifPresent, smallFileText } from '../../platform/real-path.ts';
import type { Backend } from '../confinement/backends/backend.ts';
import { entryProblem } from '../confinement/backends/bubblewrap.ts';
import type { Rules } from '../confinement/rules.ts';
import type { Placeholders } from '../keys/placeholders.ts';
import type { FilteredPolicy } from '../policy.ts';
import type { WriteLog } from '../write-log/write-log.ts';
import type { Forwarder } from './forwarder.ts';
import { watchers } from './watchers.ts';

/** Why this sandbox cannot filter the network, or null if it can. */
export function filterProblem(backend: Backend | null): string | null {
  if (backend?.name !== 'bubblewrap') return 'The filter needs bubblewrap.';
  if (backend.sharesNetwork) return 'This system gives a sandbox no network of its own.';
  return entryProblem(backend.program);
}

/** Leads every lookup to the sandbox's name server, but for the names of this machine. No proxy is needed inside. */
export function redirectLookups(rules: Rules, variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables))
    if (PROXY_VARIABLE.test(name)) delete variables[name];
    else if (TOOL_PROXY_VARIABLE.test(name)) variables[name] = value.replace(/[^/]*@/, '');
  const ownNames = smallFileText('/etc/hosts').match(/^[ \t]*(127\.[\d.]+|::1)[ \t].*/gm) ?? [];
  const hosts = [...ownNames, `127.0.0.1 localhost ${hostname()}`, ''].join('\n');
  for (const [path, text] of Object.entries({
    '/etc/hosts': hosts,
    '/etc/resolv.conf': 'nameserver 127.0.0.1\n',
  }))
    if (ifPresent(() => statSync(path).isFile())) rules.set(path, 'hidden', 'system', { text });
}

export class PrivateNetwork {
  readonly #policy: FilteredPolicy;
  readonly #namespace = Promise.withResolvers<{ descriptor: number; pid: number } | undefined>();
  readonly #keys: Placeholders | undefined;
  /** Set once the sandbox has used the network. */
  inbound: Forwarder['inbound'] | undefined;
  #log: WriteLog | undefined;
  #forwarder: Promise<Forwarder | undefined> | undefined;

  constructor(policy: FilteredPolicy, keys: Placeholders | undefined) {
    this.#keys = keys;
    this.#policy = policy;
  }

  /** `pid` is a process inside, or undefined if the sandbox has ended already. */
  enter(pid: number | undefined) {
    this.#namespace.resolve(
      ifPresent(() => ({ descriptor: openSync(`/proc/${pid}/ns/net`, 'r'), pid: pid! })),
    );
  }

  /** Each call that the log stops waits until the way is ready for it. */
  follow(log: WriteLog) {
    this.#log = log;
    log.beforeSocketCall = async (call) => (await this.start())?.prepare(call);
  }

  start() {
    return (this.#forwarder ??= this.#startForwarder().then(
      (forwarder) => {
        this.inbound = forwarder?.inbound;
        return forwarder;
      },
      (error: unknown) => void watchers.get(this.#policy.filter.watcher)?.failed(error),
    ));
  }

  async #startForwarder() {
    const [{ Forwarder }, namespace] = await Promise.all([import('./forwarder.ts'), this.#namespace.promise]);
    return namespace && new Forwarder(namespace, { policy: this.#policy, log: this.#log, keys: this.#keys });
  }

  async close() {
    this.#namespace.resolve(undefined);
    const forwarder = this.#forwarder;
    this.#forwarder = Promise.resolve(undefined);
    await (await forwarder)?.close();
    const namespace = await this.#namespace.promise;
    if (namespace) closeSync(namespace.descriptor);
  }
}
