import { executorError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { settlesWithin } from './agent-process.ts';
import type { Traits } from './catalogue.ts';
import type { LiveAgent } from './live-agent.ts';

const STATUS_LIMIT_MS = 10_000;

/** Most agents refuse to open a session without a login. Claude Code opens one, and tells only when asked. */
export async function requireLogin(agent: LiveAgent, { label, login }: Traits): Promise<void> {
  const { auth } = agent.declared.capabilities as { auth?: { status?: object } };
  if (!auth?.status || !login) return;
  const status = agent.process.request('auth/status', {}).catch(() => null) as Promise<{
    state?: string;
  } | null>;
  if ((await settlesWithin(STATUS_LIMIT_MS, status)) && (await status)?.state === 'unauthenticated')
    throw executorError('agent_not_logged_in', sentence`${label} is not logged in.`, login);
}
