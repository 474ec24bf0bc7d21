// An ACP agent that does what its prompt says. See scripted-agent.ts for the steps and the flags.
// It speaks JSON-RPC by hand, so that it can break the protocol, and imports nothing, so that it runs in any sandbox.
// It is JavaScript because stripping types would double the time of each start.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const setup = JSON.parse(process.argv[2] ?? '{}');
const self = { instance: randomUUID(), methods: [], mode: setup.mode ?? 'auto', model: 'small', usd: 0 };
const awaited = new Map();
const queuedScripts = [];
let nextId = 0;
let turn = { cancelled: false, prompt: [] };

const raw = (text, stream = process.stdout) => new Promise((done) => stream.write(text, done));
const send = (message) => raw(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (update) => send({ method: 'session/update', params: { sessionId: self.session, update } });
const chunk = (sessionUpdate, text) => update({ sessionUpdate, content: { type: 'text', text } });
const say = (text) => chunk('agent_message_chunk', text);
const forever = () => new Promise(() => setInterval(() => {}, 1000));
const choices = (...ids) => ids.map((id) => ({ id, value: id, name: id }));

function request(method, params) {
  const id = nextId++;
  void send({ id, method, params: { sessionId: self.session, ...params } });
  return new Promise((settle) => awaited.set(id, settle));
}

async function until(condition) {
  while (!condition()) await sleep(10);
}

async function toolCall(call, work) {
  const toolCallId = `call-${nextId++}`;
  await update({ sessionUpdate: 'tool_call', toolCallId, status: 'in_progress', ...call });
  const { ok = true, text } = (await work()) ?? {};
  const content = text === undefined ? undefined : [{ type: 'content', content: { type: 'text', text } }];
  await update({
    sessionUpdate: 'tool_call_update',
    toolCallId,
    status: ok ? 'completed' : 'failed',
    content,
  });
}

async function shell(command) {
  const child = spawn('sh', ['-c', command], { stdio: ['ignore', 'pipe', 'pipe'] });
  let text = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (text += data));
  const [code] = await once(child, 'close');
  return { ok: code === 0, text };
}

function write({ write: path, content = '' }) {
  mkdirSync(dirname(resolve(path)), { recursive: true });
  writeFileSync(path, content);
}

const locations = (paths = []) => paths.map((path) => ({ path: resolve(path) }));
// Not `resolve`, which would remove the `..` that a test wants to send.
const absolute = (path) => (path.startsWith('/') ? path : `${process.cwd()}/${path}`);

const actions = {
  say: (step) => say(step.say.repeat(step.repeat ?? 1)),
  think: (step) => chunk('agent_thought_chunk', step.think),
  echo: () => say(turn.prompt.map((block) => block.text ?? JSON.stringify(block)).join('\n')),
  inspect: () => say(JSON.stringify({ ...self, cwd: process.cwd(), env: process.env, prompt: turn.prompt })),
  write,
  edit: ({ edit: path, content, before = null }) =>
    toolCall(
      {
        title: `Edit ${path}`,
        kind: 'edit',
        locations: locations([path]),
        content: [{ type: 'diff', path: resolve(path), oldText: before, newText: content }],
      },
      () => write({ write: path, content }),
    ),
  shell: ({ shell: command, silent }) =>
    silent
      ? shell(command)
      : toolCall({ title: command, kind: 'execute', rawInput: { command } }, () => shell(command)),
  spawn: (step) => spawn('sh', ['-c', step.spawn], { detached: true, stdio: 'ignore' }).unref(),
  tool: ({ tool: title, kind = 'other', name, paths, input, output, ok, steps }) =>
    toolCall({ title, name, kind, locations: locations(paths), rawInput: input }, async () => {
      await play(steps);
      return { ok, text: output };
    }),
  async fsRead({ fsRead: path, line, limit }) {
    const { result, error } = await request('fs/read_text_file', { path: absolute(path), line, limit });
    await say(error ? `[refused: ${error.message}]` : result.content);
  },
  async fsWrite({ fsWrite: path, content = '' }) {
    const { error } = await request('fs/write_text_file', { path: absolute(path), content });
    if (error) await say(`[refused: ${error.message}]`);
  },
  async ask({ ask: title, kind = 'edit', paths, input, diffs, options, allowed, denied, withdrawOn }) {
    const kinds = options ?? ['allow_always', 'allow_once', 'reject_once', 'reject_always'];
    const answer = request('session/request_permission', {
      toolCall: {
        toolCallId: `call-${nextId++}`,
        title,
        kind,
        locations: locations(paths),
        rawInput: input,
        content: diffs?.map((diff) => ({ type: 'diff', ...diff })),
      },
      options: kinds.map((kind, index) => ({ optionId: `option-${index}`, name: kind, kind })),
    });
    if (withdrawOn) {
      const requestId = nextId - 1;
      await play([{ waitFor: withdrawOn }]);
      await send({ method: '$/cancel_request', params: { requestId } });
    }
    const { result } = await answer;
    const chosen = kinds[result?.outcome.optionId?.slice('option-'.length)] ?? 'cancelled';
    await say(`[${chosen}]`);
    await play(chosen.startsWith('allow') ? allowed : denied);
  },
  request: async (step) => say(JSON.stringify(await request(step.request, step.params))),
  plan: ({ plan }) =>
    update({
      sessionUpdate: 'plan',
      entries: plan.map((content) => ({ content, status: 'pending', priority: 'medium' })),
    }),
  cost: ({ cost }) =>
    update({
      sessionUpdate: 'usage_update',
      used: 10,
      size: 1000,
      cost: { amount: (self.usd += cost), currency: 'USD' },
    }),
  update: (step) => update(step.update),
  raw: (step) => raw(step.raw.repeat(step.repeat ?? 1)),
  stderr: (step) => raw(step.stderr.repeat(step.repeat ?? 1), process.stderr),
  async times(step) {
    for (let round = 0; round < step.times && !turn.cancelled; round++) await play(step.steps);
  },
  waitFor: (step) => until(() => existsSync(step.waitFor) || turn.cancelled),
  hang: (step) => (step.hang === 'ignoring cancel' ? forever() : until(() => turn.cancelled)),
  crash: (step) => process.exit(step.crash),
  fail: (step) => Promise.reject({ code: step.code ?? -32603, message: step.fail }),
  stop: (step) => (turn.response = { stopReason: step.stop, usage: step.usage }),
  late: (step) => (turn.late = step.late),
  next: (step) => queuedScripts.push(step.next),
};

async function play(steps = []) {
  for (const step of steps) if (!turn.cancelled) await actions[Object.keys(step)[0]](step);
}

const configOptions = () => [
  {
    id: 'model',
    name: 'Model',
    category: 'model',
    type: 'select',
    currentValue: self.model,
    options: choices('small', 'large'),
  },
  ...(setup.effort
    ? [
        {
          id: 'effort',
          name: 'Effort',
          category: 'thought_level',
          type: 'select',
          currentValue: self.effort ?? 'low',
          options: choices('low', 'high'),
        },
      ]
    : []),
];

function openSession({ sessionId = randomUUID(), mcpServers }) {
  if (setup.start === 'logged out') throw { code: -32000, message: 'Authentication required' };
  Object.assign(self, { session: sessionId, mcpServers });
  if (setup.bare) return { sessionId };
  const availableCommands = [{ name: 'review', description: 'Review the code', input: { hint: 'a path' } }];
  setImmediate(() => update({ sessionUpdate: 'available_commands_update', availableCommands }));
  const modes = { currentModeId: self.mode, availableModes: choices('auto', 'default', 'plan') };
  return { sessionId, modes, configOptions: configOptions() };
}

const methods = {
  async initialize({ clientCapabilities }) {
    self.clientCapabilities = clientCapabilities;
    await play(setup.onStart);
    return {
      protocolVersion: setup.protocolVersion ?? 1,
      agentCapabilities: setup.bare
        ? {}
        : {
            loadSession: true,
            promptCapabilities: { image: true, embeddedContext: true },
            mcpCapabilities: { http: true },
          },
      authMethods: [{ id: 'login', name: 'Log in', description: 'Run `scripted login` in a terminal' }],
    };
  },
  'session/new': openSession,
  async 'session/load'(params) {
    await play(setup.onLoad);
    if (setup.loadFails) throw { code: -32002, message: 'Session not found' };
    self.session = params.sessionId;
    await chunk('user_message_chunk', 'REPLAYED question');
    await say('REPLAYED answer');
    await toolCall({ title: 'REPLAYED tool', kind: 'fetch' }, () => {});
    return openSession(params);
  },
  'session/set_mode': ({ modeId }) => ((self.mode = modeId), {}),
  'session/set_config_option': ({ configId, value }) => (
    (self[configId] = value),
    { configOptions: configOptions() }
  ),
  'session/cancel': () => (turn.cancelled = true),
  async 'session/prompt'({ prompt }) {
    turn = { cancelled: false, prompt };
    const text = prompt.findLast((block) => block.type === 'text').text;
    const scripted = text.startsWith('script: ') ? JSON.parse(text.slice('script: '.length)) : undefined;
    await play(scripted ?? queuedScripts.shift() ?? setup.script ?? [{ echo: true }]);
    const { late, response = { stopReason: 'end_turn' }, cancelled } = turn;
    setImmediate(() => play(late));
    return cancelled ? { stopReason: 'cancelled' } : response;
  },
};

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (!method) return awaited.get(id)?.({ result, error });
    self.methods.push(method);
    try {
      if (!methods[method]) throw { code: -32601, message: `Method not found: ${method}` };
      const result = await methods[method](params);
      if (id !== undefined) await send({ id, result: { ...result, ...setup.answers?.[method] } });
    } catch ({ code, message }) {
      if (id !== undefined)
        await send({ id, error: { code: Number.isInteger(code) ? code : -32603, message } });
    }
  })
  .on('close', () => setup.stubborn || process.exit(0));
if (setup.stubborn) {
  process.on('SIGTERM', () => {});
  process.stdout.on('error', () => {});
  void forever();
}
