import type { AgentKey } from '../../contract/options.ts';
import type { AgentUi } from './agent-ui.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode.ts';

export const AGENT_UIS: Record<AgentKey, AgentUi> = { claude, codex, gemini, opencode };
