import { join } from 'node:path';
import type { AgentKey } from '../../../contract/options.ts';
import { isInside } from '../../../platform/paths.ts';
import { realPath } from '../../../platform/real-path.ts';
import type { ChildPolicy } from '../../policy.ts';
import { AGENTS } from './known-agents.ts';
import { inHome } from '../home-folders.ts';
import { readPlainFile } from '../small-files.ts';

/** Whether an absolute path is, or leads to, one that the user has opened for a turn to write. */
export function isOpenToTurn(path: string, { workspace, task, allow }: ChildPolicy): boolean {
  const opened = [
    workspace,
    task?.origin ?? [],
    allow.allow_write.map((each) => realPath(each) ?? each),
  ].flat();
  return [path, realPath(path) ?? path].some((each) => opened.some((folder) => isInside(folder, each)));
}

/** A settings file, if only the user can have written it. Else it is empty. */
export function ownText(path: string, policy: ChildPolicy): string {
  const real = realPath(path);
  return (real && !isOpenToTurn(real, policy) && readPlainFile(real)) || '';
}

/** The user's own settings files of an agent. */
export function agentSettingsFiles(agent: AgentKey | null): string[] {
  if (!agent) return [];
  const { CLAUDE_CONFIG_DIR, OPENCODE_CONFIG } = process.env;
  const [folder, config] = AGENTS[agent].logins() as [string, string];
  switch (agent) {
    case 'claude':
      return [join(folder, 'settings.json'), join(CLAUDE_CONFIG_DIR || inHome(), '.claude.json')];
    case 'gemini':
      return [join(folder, 'settings.json')];
    case 'codex':
      return [join(folder, 'config.toml')];
    case 'opencode':
      return [
        join(config, 'opencode.json'),
        join(config, 'opencode.jsonc'),
        ...(OPENCODE_CONFIG ? [OPENCODE_CONFIG] : []),
      ];
  }
}
