// Claude Code, Codex and Gemini CLI run a command for each hook, and share most of the JSON that it reads and prints.
import type { ToolCall } from '../../contract/event.ts';
import { sentence } from '../../platform/sentence.ts';
import { type Ending, type HookEvent, type Message, type Origin, type Reply, textOf } from './agent-ui.ts';
import { toolCall } from './tool-call.ts';

/** A hook may wait for a busy workspace, or under `--fix` for the checks. Both have limits of their own. */
export const HOOK_LIMIT_SECONDS = 86_400;

export const hooksFile = (events: string[], command: string, timeout: number) =>
  JSON.stringify({
    hooks: Object.fromEntries(
      events.map((event) => [event, [{ hooks: [{ type: 'command', name: 'chimera', command, timeout }] }]]),
    ),
  });

/** A subagent's events belong to whichever prompt is running. */
export const originOf = (message: Message): Origin =>
  message.agent_id
    ? {}
    : {
        promptId: textOf(message.prompt_id) ?? textOf(message.turn_id),
        session: textOf(message.session_id),
        transcript: textOf(message.transcript_path),
        model: textOf(message.model),
      };

export const toolEvent = (message: Message, status: ToolCall['status']): HookEvent => ({
  ...originOf(message),
  type: 'tool',
  call: toolCall({
    id: message.tool_use_id,
    name: message.tool_name,
    input: message.tool_input,
    status,
    output: message.tool_response ?? message.error,
  }),
});

export const modelFailure = (label: string, said: string): Ending => ({
  stopped: 'error',
  error: {
    code: 'agent_error',
    message: sentence`${label} failed: ${said}`,
    fix: 'Send the message again.',
  },
});

export function hookOutput({ show, context, refuse, sendBack }: Reply, { hook_event_name }: Message) {
  // Beside a refusal, Codex shows nothing else.
  if (refuse) return { decision: 'block', reason: [show, refuse].filter(Boolean).join('\n') };
  return {
    systemMessage: show,
    ...(sendBack && { decision: 'block', reason: sendBack }),
    ...(context && { hookSpecificOutput: { hookEventName: hook_event_name, additionalContext: context } }),
  };
}
