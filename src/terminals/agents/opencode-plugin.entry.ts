// OpenCode loads a copy of this file from the hook folder, into its own process. It can import nothing.
import type { Message, Reply } from './agent-ui.ts';

interface Part {
  type: string;
  text?: string;
  synthetic?: boolean;
  callID?: string;
  tool?: string;
  state?: { status: string; input: unknown; error?: string };
}

interface Client {
  tui: { showToast(request: { body: object }): Promise<unknown> };
  session: { promptAsync(request: { path: { id: string }; body: object }): Promise<unknown> };
}

interface Event {
  type: string;
  properties: {
    sessionID?: string;
    error?: object;
    info?: { id: string; parentID?: string; summary?: unknown };
    part?: Part;
  };
}

interface Call {
  tool: string;
  callID: string;
  args?: unknown;
}

interface UserMessage {
  id: string;
  sessionID: string;
  agent?: string;
  model?: { providerID: string; modelID: string };
}

const TOAST_MS = 10_000;
const COMMANDS: Record<string, string> = {
  'chimera-undo': 'Take back all that the last prompt changed',
  'chimera-redo': 'Take the last undo back',
};

async function send(message: object): Promise<Reply> {
  const request = { method: 'POST', body: JSON.stringify(message), unix: `${import.meta.dirname}/socket` };
  return (await fetch('http://localhost/', { ...request, timeout: false } as RequestInit)).json() as Reply;
}

export async function chimera({ client }: { client: Client }) {
  const subagents = new Set<string>();
  /** The message in which the history was last summarised, which is no answer. */
  let summary: string | undefined;
  let mcpPrefixes: string[] = [];
  /** The other agents mark an MCP server's tools by name. */
  const nameOf = (tool = '') =>
    mcpPrefixes.some((prefix) => tool.startsWith(prefix)) ? `mcp_${tool}` : tool;
  /** The prompt that is being worked on. */
  let running: { first: UserMessage; answer: string[]; error?: object } | undefined;

  let toast = { text: '', untilMs: 0 };

  /** There is room for one, so news goes below a receipt that is still up. */
  function show(text: string, isNews: boolean) {
    const message = isNews && Date.now() < toast.untilMs ? `${toast.text}\n${text}` : text;
    toast = { text, untilMs: Date.now() + TOAST_MS };
    void client.tui.showToast({ body: { message, variant: 'info', duration: TOAST_MS } });
  }

  async function tell(message: Message) {
    const reply = await send(message);
    const text = [reply.show, reply.refuse].filter(Boolean).join('\n');
    if (text) show(text, message.type === 'news');
    if (reply.refuse) throw new Error(reply.refuse);
    return reply;
  }

  async function end({ first, answer, error }: NonNullable<typeof running>) {
    running = undefined;
    const { sendBack } = await tell({ type: 'end', text: answer.join('\n\n'), error });
    if (!sendBack) return;
    const body = { agent: first.agent, model: first.model, parts: [{ type: 'text', text: sendBack }] };
    await client.session.promptAsync({ path: { id: first.sessionID }, body });
  }

  async function showNews() {
    await send({ type: 'ready' });
    for (;;) await tell({ type: 'news' });
  }
  showNews().catch(() => {});

  return {
    async config(config: { command?: object; mcp?: object }) {
      mcpPrefixes = Object.keys(config.mcp ?? {}).map((server) => `${server.replace(/[^\w-]/g, '_')}_`);
      const own = Object.entries(COMMANDS).map(([name, description]) => [
        name,
        { description, template: name },
      ]);
      config.command = { ...config.command, ...Object.fromEntries(own) };
    },
    async 'command.execute.before'({ command, arguments: rest }: { command: string; arguments: string }) {
      if (Object.hasOwn(COMMANDS, command))
        await tell({ type: 'command', text: `/${command.replace('chimera-', '')} ${rest}` });
    },
    async 'chat.message'(_: unknown, { message, parts }: { message: UserMessage; parts: Part[] }) {
      const { id, sessionID, model } = message;
      if (subagents.has(sessionID)) return;
      const text = parts
        .flatMap((part) => (part.type === 'text' && !part.synthetic ? part.text : []))
        .join('\n');
      const prompt = running ?? { first: message, answer: [] };
      const { context } = await tell({
        type: 'prompt',
        id: prompt.first.id,
        session: sessionID,
        model: model && `${model.providerID}/${model.modelID}`,
        text,
      });
      running = prompt;
      const place = { id: `prt_${id.slice(4)}`, sessionID, messageID: id };
      if (context) parts.push({ ...place, type: 'text', text: context, synthetic: true });
    },
    async 'tool.execute.before'({ tool, callID }: Call, { args }: { args: unknown }) {
      await tell({ type: 'in_progress', id: callID, name: nameOf(tool), input: args });
    },
    async 'tool.execute.after'({ tool, callID, args }: Call, result?: { output?: string }) {
      await tell({ type: 'completed', id: callID, name: nameOf(tool), input: args, output: result?.output });
    },
    async 'experimental.text.complete'(
      { sessionID, messageID }: Record<string, string>,
      { text }: { text: string },
    ) {
      if (running && sessionID === running.first.sessionID && messageID !== summary)
        running.answer.push(text);
    },
    async event({ event: { type, properties } }: { event: Event }) {
      const { sessionID, error, info, part } = properties;
      if (type === 'session.created' && info?.parentID) subagents.add(info.id);
      if (type === 'message.part.updated' && part?.state?.status === 'error') {
        const { input, error: output } = part.state;
        await tell({ type: 'failed', id: part.callID, name: nameOf(part.tool), input, output });
      }
      if (!running || sessionID !== running.first.sessionID) return;
      if (type === 'message.updated' && info?.summary === true) summary = info.id;
      if (type === 'session.error') running.error = error;
      // It reports a history that is too long as an error, and then summarises it and goes on.
      if (type === 'session.compacted') running.error = undefined;
      if (type === 'session.idle') await end(running);
    },
  };
}
