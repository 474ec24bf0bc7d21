import { realpathSync } from 'node:fs';
import { uptime } from 'node:os';
import type { AgentKey } from '../contract/options.ts';
import { isNodeScript, locateProgram, searchedFolders } from '../executors/acp/locate.ts';
import { executorError } from '../platform/errors.ts';
import { newMarker, treeMembers } from '../platform/processes/tree.ts';
import { sentence } from '../platform/sentence.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import { type Child, spawnChild } from '../sandbox/spawn.ts';
import type { AgentUi } from './agents/agent-ui.ts';
import type { HookServer } from './hook-server.ts';

/** The clock of the process table, in hundredths of a second. */
export const processClock = () => Math.floor(uptime() * 100);

/** The agent's own program, on the user's terminal, with Chimera's hooks added. */
export class UiProcess {
  child: Child | undefined;
  readonly #argv: string[];
  readonly #env: Record<string, string>;
  readonly #hooks: HookServer;
  readonly #addedFolders: ChildPolicy['addedFolders'];
  readonly #marker = newMarker();

  constructor(agent: AgentKey, ui: AgentUi, hooks: HookServer, args: string[]) {
    const found = locateProgram(agent);
    if (!found) {
      const message = sentence`${ui.label} is not available: \`${agent}\` was not found in ${searchedFolders()}.`;
      throw executorError('agent_not_found', message, `npm i -g ${ui.npmPackage}`);
    }
    const setup = ui.hooks(hooks);
    hooks.write(setup.files ?? {});
    const start = isNodeScript(found.path) ? [process.execPath, realpathSync(found.path)] : [found.path];
    this.#argv = [...start, ...(setup.args ?? []), ...args];
    this.#env = {
      ...setup.env,
      ...(found.widenedPath && { PATH: found.widenedPath }),
      // A UI runs `git status` at any time, which would otherwise write to the repository.
      GIT_OPTIONAL_LOCKS: '0',
      [this.#marker]: '1',
    };
    this.#hooks = hooks;
    this.#addedFolders = setup.addedFolders;
  }

  /** Under the write log, its writes wait until a turn takes `child.log`. */
  async start(policy: ChildPolicy, { isLogged }: { isLogged: boolean }) {
    this.child = await spawnChild(this.#argv, this.#withHooks(policy), {
      stdio: [0, 1, 2],
      env: this.#env,
      onLog: isLogged ? () => {} : undefined,
    });
    return this.child;
  }

  /** Whether its sandbox is still the one that it would get now. */
  suits = (policy: ChildPolicy) => this.child!.suits(this.#withHooks(policy));

  /** Whether anything that it has started since then still runs. */
  hasProcessesSince = (since: number) => treeMembers({ marker: this.#marker, since }).length > 0;

  #withHooks(policy: ChildPolicy): ChildPolicy {
    const { allow } = policy;
    const { folder, socket } = this.#hooks;
    return {
      ...policy,
      allow: {
        ...allow,
        allow_read: [...allow.allow_read, folder],
        allow_socket: [...allow.allow_socket, socket],
      },
      addedFolders: this.#addedFolders,
    };
  }
}
