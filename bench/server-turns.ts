// Turns over HTTP, in one conversation with an agent that stays alive.
import type { Receipt } from '../src/contract/receipt.ts';
import { quoteArgument } from '../src/platform/argv.ts';
import { script, scriptedAgent } from '../test/support/scripted-agent.ts';
import type { startMeasuredServer } from './usage.ts';

/** Each call of the result is a turn in which the agent runs `command` as its one tool call. */
export function serverTurns(server: Awaited<ReturnType<typeof startMeasuredServer>>) {
  const setup = { provider: 'custom', provider_command: scriptedAgent(), verify: false, stream: false };
  let session_id: string | undefined;
  return async (command: string[]): Promise<Receipt> => {
    const message = script({ shell: command.map(quoteArgument).join(' ') });
    const receipt = await server.post('turn', { ...setup, message, session_id });
    ({ session_id } = receipt);
    return receipt;
  };
}
