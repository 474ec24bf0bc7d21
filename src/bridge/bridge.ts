import { addAbortListener } from 'node:events';
import { type Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import type { App } from '../runtime/app.ts';
import type { TurnSetup } from '../contract/options.ts';
import type { SessionDetail } from '../contract/session.ts';
import { ChimeraError, type ErrorKind, notFound, toChimeraError } from '../platform/errors.ts';
import { findWorkspace, realFolder } from '../platform/find-workspace.ts';
import { isInside } from '../platform/paths.ts';
import { version } from '../platform/version.ts';
import { newId } from '../turns/plan.ts';
import { Conversation } from './conversation.ts';
import { configOptions, sessionState } from './session-settings.ts';
import { checkedInput } from './input-limits.ts';
import { authMethods } from './login.ts';
import { readMcpServers } from './message.ts';

const ERROR_CODES: Partial<Record<ErrorKind, number>> = { usage: -32602, not_found: -32002 };

const AUTH_REQUIRED = -32000;

const isLoggedOut = (cause: unknown) => toChimeraError(cause).code === 'agent_not_logged_in';

/** Editors show only an error's message, so the fix goes there too. */
function requestError(cause: unknown) {
  const { kind, info } = toChimeraError(cause);
  const code = isLoggedOut(cause) ? AUTH_REQUIRED : (ERROR_CODES[kind] ?? -32603);
  return new acp.RequestError(code, `${info.message}\n${info.fix}`, info);
}

const explained =
  <Context, Response>(handler: (context: Context) => Response | Promise<Response>) =>
  async (context: Context) => {
    try {
      return await handler(context);
    } catch (cause) {
      throw requestError(cause);
    }
  };

interface BridgeOptions {
  /** The command line's turn options. With `workspace`, it holds for every session. */
  setup: TurnSetup;
  input: Readable;
  output: Writable;
  signal: AbortSignal;
}

type OpenRequest = acp.AgentHandlerContext<{ cwd: string; mcpServers?: acp.McpServer[] }>;

/** Serves Chimera as an ACP agent until the editor leaves or `signal` aborts. Running turns are then cancelled. */
export async function serveBridge(
  app: App,
  { setup: given, input, output, signal }: BridgeOptions,
): Promise<void> {
  const conversations = new Map<string, Conversation>();
  let editorShowsForms = false;
  const workspaceOf = (cwd: string) => given.workspace ?? findWorkspace(cwd).workspace;

  function conversation({ sessionId }: { sessionId: string }): Conversation {
    const found = conversations.get(sessionId);
    if (found) return found;
    throw notFound(
      'unknown_session',
      `The session "${sessionId}" is not open.`,
      'Load it, or start a new one.',
    );
  }

  async function open({ params, client, signal }: OpenRequest, stored?: SessionDetail) {
    const id = stored?.id ?? newId();
    const workspace = stored?.workspace ?? workspaceOf(params.cwd);
    const folder = realFolder(params.cwd);
    const context = {
      cwd: isInside(workspace, folder) ? folder : workspace,
      mcpServers: readMcpServers(params.mcpServers ?? []),
    };
    const asked = { ...given, workspace, interactive: true as const, questions: editorShowsForms };
    const { requests, provider, provider_command } = await app.posture({ ...asked, session_id: stored?.id });
    const setup = {
      ...asked,
      permissions: given.permissions ?? (requests === 'denied' ? 'deny' : 'ask'),
    } as const;
    void app.warm(workspace);
    const sameAgent = stored?.provider === provider && stored.provider_command === provider_command;
    // An agent that cannot start says why at the first prompt, and /undo works without it. For a new
    // session, a missing login is the editor's cue to offer one.
    const features =
      (sameAgent && stored.features) ||
      (await app
        .discoverFeatures({ ...setup, session_id: stored?.id }, { cwd: context.cwd, signal })
        .catch((cause) => {
          if (!stored && isLoggedOut(cause)) throw cause;
          return null;
        }));
    // What the editor shows is what the next turn gets, whatever mode the agent wakes up in.
    const resumed = sameAgent && features?.mode ? { mode: features.mode } : {};
    const opened = new Conversation(app, client, {
      id,
      stored: Boolean(stored),
      setup: { ...resumed, ...setup },
      context,
      features,
    });
    conversations.get(id)?.cancel();
    conversations.set(id, opened);
    return { id, opened };
  }

  function answerOpened(opened: Conversation): acp.LoadSessionResponse {
    // An editor knows the session only once it has the answer.
    setImmediate(() => void opened.announceCommands());
    return sessionState(opened.features);
  }

  const lines = checkedInput(input, (id, cause) => {
    const error = requestError(cause).toErrorResponse();
    output.write(`${JSON.stringify({ jsonrpc: '2.0', id, error })}\n`);
  });
  const connection = acp
    .agent({ name: 'chimera' })
    .onRequest('initialize', async ({ params }) => {
      editorShowsForms = Boolean(params.clientCapabilities?.elicitation?.form);
      return {
        protocolVersion: acp.PROTOCOL_VERSION,
        agentInfo: { name: 'chimera', title: 'Chimera', version: version() },
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { image: true, embeddedContext: true },
          mcpCapabilities: { http: true },
          sessionCapabilities: { list: {}, resume: {}, close: {} },
        },
        authMethods: await authMethods(app, given, params.clientCapabilities),
      };
    })
    .onRequest(
      'session/new',
      explained(async (request) => {
        const { id, opened } = await open(request);
        return { sessionId: id, ...answerOpened(opened) };
      }),
    )
    .onRequest(
      'session/load',
      explained(async (request) => {
        const stored = await app.session(request.params.sessionId);
        const { opened } = await open(request, stored);
        await opened.replay(stored);
        return answerOpened(opened);
      }),
    )
    .onRequest(
      'session/resume',
      explained(async (request) => {
        const { opened } = await open(request, await app.session(request.params.sessionId));
        return answerOpened(opened);
      }),
    )
    .onRequest(
      'session/list',
      explained(async ({ params: { cwd } }) => {
        const sessions = await app.sessions({ workspace: cwd ? workspaceOf(cwd) : given.workspace });
        return {
          sessions: sessions
            .filter(({ provider }) => provider !== 'command')
            .map(({ id, workspace, title, updated_at }) => ({
              sessionId: id,
              cwd: cwd ?? workspace,
              title,
              updatedAt: updated_at,
            })),
        };
      }),
    )
    .onRequest('session/close', async ({ params: { sessionId } }) => {
      const closing = conversations.get(sessionId);
      conversations.delete(sessionId);
      await closing?.close();
    })
    .onRequest(
      'session/set_mode',
      explained(({ params }) => conversation(params).choose('mode', params.modeId)),
    )
    .onRequest(
      'session/set_config_option',
      explained(async ({ params }) => {
        const chosen = conversation(params);
        await chosen.choose(params.configId, String(params.value));
        return { configOptions: chosen.features ? configOptions(chosen.features) : [] };
      }),
    )
    .onRequest(
      'session/prompt',
      explained(({ params, signal }) => conversation(params).prompt(params.prompt, signal)),
    )
    .onNotification('session/cancel', ({ params }) => conversations.get(params.sessionId)?.cancel())
    .connect(acp.ndJsonStream(Writable.toWeb(output), ReadableStream.from(lines)));

  using _ = addAbortListener(signal, () => connection.close());
  await connection.closed;
  // Nothing else ends a read that waits for the editor.
  input.destroy();
  if (connection.signal.reason instanceof ChimeraError) throw connection.signal.reason;
}
