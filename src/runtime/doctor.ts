import type { Doctor } from '../contract/doctor.ts';
import { agentStatuses } from '../executors/acp/catalogue.ts';
import { modelProviderStatuses } from '../executors/native/providers.ts';
import { chooseBackend, sandboxStatus, writeLogProblem } from '../sandbox/confinement/backends/probe.ts';
import { filterProblem } from '../sandbox/network/private-network.ts';
import { loadSettings } from '../platform/config/load.ts';
import { toChimeraError } from '../platform/errors.ts';
import { userConfigFile } from '../platform/paths.ts';
import { version } from '../platform/version.ts';
import { sentence } from '../platform/sentence.ts';
import { storeSizes } from '../snapshots/gc/gc.ts';

/** What this machine can run. A broken config is a finding here, not a failure. */
export async function doctor(workspace: string): Promise<Doctor> {
  const problems: Doctor['config']['problems'] = [];
  const loaded = await loadSettings(workspace).catch((error) => {
    const { message, fix } = toChimeraError(error);
    problems.push({ path: message.split(/:\d+: | cannot be read/)[0]!, reason: sentence`${message} ${fix}` });
  });
  const { path = '', waiting = [] } = loaded?.project ?? {};
  if (waiting.length > 0)
    problems.push({
      path,
      reason: sentence`Not trusted, so these are not used: ${waiting.join(', ')}. Run \`chimera trust\`.`,
    });

  const [external_agents, sandbox, reason] = await Promise.all([
    agentStatuses(),
    sandboxStatus(),
    writeLogProblem('auto'),
  ]);
  const noFilter = filterProblem(await chooseBackend('auto', workspace));
  return {
    version: version(),
    node: process.versions.node,
    external_agents,
    model_providers: modelProviderStatuses(),
    sandbox,
    write_log: { available: reason === null, reason },
    network_filter: { available: noFilter === null, reason: noFilter },
    config: { path: userConfigFile(), problems },
    store: storeSizes(loaded?.settings.store ?? {}),
  };
}
