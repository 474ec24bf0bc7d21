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
    verify: z.union([text, texts.min(1), z.literal(false)]).describe('The checks to run, or false for none.'),
    verify_timeout: seconds.positive().describe('Seconds that the checks may take.'),
    verify_in_place: z.boolean().describe('Runs the checks in the workspace, and not in a copy.'),
    verifier: Allowances.partial().describe('Allowances for the checks alone.'),
    fix: z.int().min(0).max(20).describe('How many times a failed verdict goes back to the agent.'),
    write_region: texts.describe('Globs, relative to the workspace, that the turn may write.'),
    sandbox: z.enum(['auto', 'require', 'off']),
    network: z.enum(['listed', 'open']).describe('listed: only the usual and the allowed hosts.'),
    permissions: z.enum(['allow', 'ask', 'deny']),
    approval: z.enum(['always', 'suspicious', 'never']),
    ...Allowances.shape,
    model: text,
    mode: text,
    timeout: seconds.positive().describe('Seconds that the executor may take.'),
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
  session_id: text.nullish(),
  workspace: text.optional(),
  provider: Provider.nullish().describe(
    'null is the native loop. Left out, it is chosen as by `chimera run`.',
  ),
  provider_command: text.nullish(),
});
export type TurnSetup = z.infer<typeof TurnSetup>;

export const TurnRequest = TurnSetup.extend({
  message: z.string().max(4_000_000).regex(/\S/, 'must not be empty'),
  attachments: z.array(Attachment).max(50).optional(),
  replaces: text
    .optional()
    .describe(
      "A turn whose message this is an edit of. It and its conversation's later turns are undone first.",
    ),
  on_conflict: UndoRequest.shape.on_conflict.describe('For that undo. By default a conflict stops the turn.'),
  stream: z.boolean().optional(),
  interactive: z
    .boolean()
    .optional()
    .describe('Someone will answer permission requests. Implied by permissions: ask.'),
  questions: z
    .boolean()
    .optional()
    .describe("Someone will answer the agent's questions. Otherwise they are declined."),
}).meta({ id: 'TurnRequest' });
export type TurnRequest = z.infer<typeof TurnRequest>;
