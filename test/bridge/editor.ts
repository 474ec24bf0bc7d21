import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { onTestFinished } from 'vitest';
import { LAUNCHER } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';

/** An editor, built on the protocol's SDK, that has started `chimera acp` in front of the scripted agent. */
export async function openEditor({
  flags = [],
  agent = scriptedAgent(),
  fillForm,
  capabilities,
  prefix = [],
} = {}) {
  const [program, ...args] = [
    ...prefix,
    process.execPath,
    LAUNCHER,
    'acp',
    ...(agent ? ['--agent-command', agent] : []),
    ...flags,
  ];
  const child = spawn(program, args, { cwd: process.env.TEST_ROOT, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  onTestFinished(() => (child.kill(), exited));
  const editor = { child, exited, updates: [], questions: [], answer: () => 'allow_once' };

  const { agent: bridge } = acp
    .client()
    .onNotification('session/update', ({ params }) => void editor.updates.push(params.update))
    .onRequest('session/request_permission', async ({ params, signal }) => {
      editor.questions.push(params);
      const kind = await editor.answer(signal);
      return {
        outcome: {
          outcome: 'selected',
          optionId: params.options.find((option) => option.kind === kind).optionId,
        },
      };
    })
    .onRequest('elicitation/create', ({ params, signal }) => fillForm(params, signal))
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));

  editor.request = (method, params) => bridge.request(method, { sessionId: editor.sessionId, ...params });
  editor.cancel = () => bridge.notify('session/cancel', { sessionId: editor.sessionId });
  editor.told = (kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  editor.text = () =>
    editor
      .told('agent_message_chunk')
      .map(({ content }) => content.text)
      .join('');
  editor.newSession = async (cwd, mcpServers = []) => {
    const session = await bridge.request('session/new', { cwd, mcpServers });
    editor.sessionId = session.sessionId;
    return session;
  };
  /** Sends steps or a text, and gives the response with the text that came before it. */
  editor.prompt = async (steps, ...blocks) => {
    editor.updates = [];
    const text = typeof steps === 'string' ? steps : script(...steps);
    const response = await editor.request('session/prompt', { prompt: [{ type: 'text', text }, ...blocks] });
    return { ...response, text: editor.text() };
  };
  editor.initialized = await bridge.request('initialize', {
    protocolVersion: 1,
    clientCapabilities: { ...capabilities, ...(fillForm && { elicitation: { form: {} } }) },
  });
  return editor;
}
