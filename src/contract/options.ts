import { z } from 'zod';
import { HOST_PATTERN_HELP, parseHostPattern } from './host-pattern.ts';
import { NativeOptions } from './native.ts';
import { UndoRequest } from './undo.ts';

export const AgentKey = z.enum(['claude', 'gemini', 'codex', 'opencode']);
export type AgentKey = z.infer<typeof AgentKey>;

export const Provider = z.enum([...AgentKey.options, 'native', 'custom']);
export type Provider = z.infer<typeof Provider>;

const text = z.string().trim().min(1);
const texts = z.array(text).max(1000);
// Node's timers overflow past 24 days.
const seconds = z.number().max(2_000_000);

export const HostPattern = text.refine(parseHostPattern, `must be ${HOST_PATTERN_HELP}`);

export const Allowances = z.strictObject({
  pass_env: texts.describe('Variables to forward although their names look secret.'),
  allow_read: texts.describe('Hidden paths that become readable.'),
  allow_write: texts.describe('Paths outside the workspace that become writable.'),
  allow_socket: texts.describe('Host sockets that become reachable.'),
  allow_host: z.array(HostPattern).max(1000).describe('Hosts that become reachable.'),
});
export type Allowances = z.infer<typeof Allowances>;

/** Each is a flag, a config key and a field of the HTTP turn. */
export const TurnOptions = z
  .strictObject({
    verify: z
      .union([text, texts.min(1), z.literal(false)])
      .describe('The checks to run, or false for none. By default they are detected.'),
    verify_timeout: seconds.positive().describe('Seconds that the checks may take.'),
    verify_in_place: z.boolean().describe('Runs the checks in the workspace, and not in a copy.'),
    verifier: Allowances.partial().describe(
      'The five allowances (`pass_env` to `allow_host`), for the checks alone.',
    ),
    fix: z.int().min(0).max(20).describe('How many times a failed verdict goes back to the agent.'),
    write_region: texts.describe(
      'Globs, relative to the workspace, that the turn may write. A folder covers all inside it, and `!` excludes.',
    ),
    sandbox: z
      .enum(['auto', 'require', 'off'])
      .describe('`require` refuses to run without the full sandbox; `auto` uses the best one there is.'),
    network: z
      .enum(['listed', 'open'])
      .describe('`listed` allows only the usual hosts and those in `allow_host`.'),
    permissions: z.enum(['allow', 'ask', 'deny']).describe("The answer to an agent's permission requests."),
    approval: z
      .enum(['always', 'suspicious', 'never'])
      .describe(
        'When an action needs your approval. `suspicious`: after the agent has read untrusted content.',
      ),
    ...Allowances.shape,
    model: text.describe("The agent's model; PROVIDER/NAME for the native loop."),
    mode: text.describe("The agent's mode."),
    timeout: seconds
      .positive()
      .describe('Seconds that the agent or program may take, over all `fix` rounds.'),
    wait: seconds.min(0).describe('Seconds to wait for a busy workspace.'),
    task: z
      .union([text, z.literal(false)])
      .describe('The task to work in, made on first use; false for the workspace.'),
    task_from: text.describe('The branch that a new task starts from.'),
    ...NativeOptions.shape,
  })
  .partial();
export type TurnOptions = z.infer<typeof TurnOptions>;

export const Attachment = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('image'),
    media_type: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
    data: z.base64(),
  }),
  z.strictObject({ type: z.literal('file'), path: text.describe('Relative to the workspace.') }),
]);
export type Attachment = z.infer<typeof Attachment>;

/** A turn without its message: enough to say who would run it, and how. */
export const TurnSetup = TurnOptions.extend({
  session_id: text.nullish().describe('The conversation to continue. By default, a new one.'),
  workspace: text.optional().describe("By default, the server's."),
  provider: Provider.nullish().describe(
    'Who runs the turn. null is the native loop. Left out, it is chosen as by `chimera run`.',
  ),
  provider_command: text.nullish().describe("The ACP agent's command, for the provider `custom`."),
});
export type TurnSetup = z.infer<typeof TurnSetup>;

export const TurnRequest = TurnSetup.extend({
  message: z
    .string()
    .max(4_000_000)
    .regex(/\S/, 'must not be empty')
    .describe('What to do. The only required field.'),
  attachments: z
    .array(Attachment)
    .max(50)
    .optional()
    .describe('Each is `{type: "file", path}` or `{type: "image", media_type, data}`.'),
  replaces: text
    .optional()
    .describe(
      "A turn whose message this is an edit of. It and its conversation's later turns are undone first.",
    ),
  on_conflict: UndoRequest.shape.on_conflict.describe('For that undo. By default a conflict stops the turn.'),
  stream: z.boolean().optional().describe('false answers with the receipt in place of the events.'),
  interactive: z
    .boolean()
    .optional()
    .describe(
      'You will answer `permission` events. Implied by `permissions: ask`, unless `stream` is false.',
    ),
  questions: z
    .boolean()
    .optional()
    .describe("You will answer `question` events. Otherwise the agent's questions are declined."),
}).meta({ id: 'TurnRequest' });
export type TurnRequest = z.infer<typeof TurnRequest>;
