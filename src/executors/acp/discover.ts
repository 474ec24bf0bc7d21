import { addAbortListener } from 'node:events';
import { mkdtempDisposable, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AgentFeatures } from '../../contract/agent.ts';
import { sandboxStatus } from '../../sandbox/confinement/backends/probe.ts';
import type { TurnInput } from '../executor.ts';
import { type AgentChoice, resolveLaunch } from './catalogue.ts';
import { chooseMode, chooseModel } from './choices.ts';
import { LiveAgent } from './live-agent.ts';
import { requireLogin } from './login.ts';

/**
 * Starts an agent only to learn its modes, models and commands. Its session opens in an empty folder:
 * the project's hooks must not run before the user sends anything, nor with no snapshot.
 */
export async function discoverFeatures(
  choice: AgentChoice,
  { policy: forTurn, settings, agents }: Pick<TurnInput, 'policy' | 'settings' | 'agents'>,
  signal: AbortSignal,
): Promise<AgentFeatures | null> {
  // A custom command may name the project's files (and `npx` elsewhere would download a namesake),
  // so it starts in the workspace, which the sandbox must then keep it from writing.
  const custom = choice.provider === 'custom';
  if (custom && (forTurn.sandbox === 'off' || !(await sandboxStatus(forTurn.workspace)).available))
    return null;
  await using empty = await mkdtempDisposable(join(await realpath(tmpdir()), 'chimera-'));
  const policy = custom
    ? {
        ...forTurn,
        writableRegion: [],
        allow: { ...forTurn.allow, allow_write: [...forTurn.allow.allow_write, empty.path] },
      }
    : { ...forTurn, workspace: empty.path, cwd: empty.path, task: undefined };
  const launch = resolveLaunch(choice);
  const agent = await agents.admit(() => LiveAgent.start({ launch, policy, mcpServers: {} }, signal), {
    limit: settings.max_agents,
    signal,
  });
  using _ = addAbortListener(signal, () => void agent.close());
  try {
    await agent.open({ cwd: empty.path });
    await requireLogin(agent, launch.traits);
    if (settings.model !== undefined) await chooseModel(agent, settings.model);
    await chooseMode(agent, settings, launch.traits, undefined);
    return agent.declared.features;
  } finally {
    await agent.close();
  }
}
