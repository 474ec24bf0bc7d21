import { expect, test } from 'vitest';
import { converse } from './conversation.ts';

const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });
const text = (text) => ({ type: 'text', text });

test('updates become the common events, and thoughts are dropped', async () => {
  const { shown, answer } = await converse().turn([
    { think: 'PRIVATE' },
    { say: 'Hello' },
    { plan: ['Edit it'] },
    { edit: 'a.txt', before: 'one\n', content: 'two\n' },
    { shell: 'echo out; exit 1' },
    update('notice', { severity: 'warning', title: 'Slow', description: 'retrying' }),
  ]);
  expect(answer).toBe('Hello');
  expect(shown('plan')).toEqual([{ entries: [{ content: 'Edit it', status: 'pending' }] }]);
  expect(shown('edit')).toEqual([
    { path: 'a.txt', patch: '--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n' },
  ]);
  expect(shown('tool')).toMatchObject([
    { kind: 'edit', paths: ['a.txt'], status: 'in_progress', ok: null },
    { title: 'Edit a.txt', status: 'completed', ok: true },
    { kind: 'execute', arguments: { command: 'echo out; exit 1' }, observation: null },
    { status: 'failed', ok: false, observation: 'out\n' },
  ]);
  expect(shown('notice')).toEqual([{ code: 'agent_notice', message: 'Slow: retrying' }]);
});

test('what an outside agent does not say is null, never 0', async () => {
  const receipt = await converse({ agent: { bare: true } }).turn([
    { cost: 0 },
    { stop: 'end_turn', usage: { inputTokens: 0, outputTokens: 0 } },
  ]);
  expect(receipt).toMatchObject({
    executor: 'acp',
    external: 'custom',
    steps: null,
    context_peak_tokens: null,
    fused: false,
    memory_facts_used: 0,
    model: null,
    prompt_tokens: null,
    completion_tokens: null,
    usd: null,
    tainted: null,
  });
});

test('a cumulative cost becomes the cost of each turn', async () => {
  const { turn } = converse();
  const usage = { inputTokens: 10, cachedReadTokens: 90, outputTokens: 7 };
  expect(await turn([{ cost: 0.1 }, { cost: 0.2 }, { stop: 'end_turn', usage }])).toMatchObject({
    usd: 0.3,
    prompt_tokens: 100,
    completion_tokens: 7,
  });
  expect((await turn([{ say: 'no figure' }])).usd).toBe(null);
  expect((await turn([{ cost: 0.05 }])).usd).toBe(0.05);
  // A new process counts from zero again.
  expect((await turn([{ cost: 0.02 }], { pass_env: ['OTHER_TOKEN'] })).usd).toBe(0.02);
  const paidTurn = (cost) => turn([{ cost }, { stop: 'end_turn', usage }], { pass_env: ['THIRD_TOKEN'] });
  expect((await paidTurn(0.02)).usd).toBe(0.02);
  expect((await paidTurn(0)).usd).toBe(null);
});

test('the rounds of --fix add up', async () => {
  const receipt = await converse({ verify: 'test -e fixed', fix: 1 }).turn([
    { cost: 0.25 },
    { write: 'b.txt' },
    { next: [{ cost: 0.5 }, { shell: 'touch fixed' }] },
  ]);
  expect(receipt).toMatchObject({ fix_rounds: 1, usd: 0.75, verdict: { state: 'passed' } });
});

test('stop reasons keep their meaning', async () => {
  const { turn } = converse();
  for (const [stop, expected] of [
    ['max_turn_requests', 'max_steps'],
    ['max_tokens', 'max_tokens'],
    ['refusal', 'refusal'],
  ])
    expect((await turn([{ stop }])).stopped_reason).toBe(expected);
});

test('two messages of one turn do not run together', async () => {
  const chunk = (messageId, said) => update('agent_message_chunk', { messageId, content: text(said) });
  const { answer } = await converse().turn([chunk('1', 'Look'), chunk('1', 'ing.'), chunk('2', 'Done.')]);
  expect(answer).toBe('Looking.\n\nDone.');
});

test("a command's output is gathered from terminal deltas", async () => {
  const delta = (data, status) =>
    update('tool_call_update', { toolCallId: 't', status, _meta: { terminal_output_delta: { data } } });
  const { shown } = await converse().turn([
    update('tool_call', {
      toolCallId: 't',
      title: 'ls',
      kind: 'execute',
      content: [{ type: 'terminal', terminalId: 't' }],
    }),
    delta('a\n', 'in_progress'),
    delta('b\n', 'completed'),
  ]);
  expect(shown('tool').at(-1)).toMatchObject({ ok: true, observation: 'a\nb\n' });
});

test('what is written to a secret file is in no event', async () => {
  const chat = converse({
    agent: {
      script: [
        update('tool_call', {
          toolCallId: 't',
          title: 'Write',
          kind: 'edit',
          rawInput: { content: 'K=hunter2' },
        }),
        update('tool_call_update', {
          toolCallId: 't',
          title: '.env: K=hunter2',
          status: 'completed',
          content: [{ type: 'diff', path: '.env', newText: 'K=hunter2' }],
        }),
      ],
    },
  });
  const { shown } = await chat.turn('Write it');
  expect(shown('tool').at(-1).title).toBe('Edit .env');
  expect(JSON.stringify([shown('tool'), shown('edit')])).not.toContain('hunter2');
});

test.for([
  [
    'a fetch',
    { tool: 'Fetch', kind: 'fetch', input: { url: 'https://example.com/a' } },
    'web',
    'https://example.com/a',
  ],
  ["Claude Code's MCP call", { tool: 'Search', name: 'mcp__docs__search' }, 'mcp', 'mcp__docs__search'],
  [
    "Gemini CLI's web search",
    update('tool_call', { toolCallId: 'google_web_search__1', title: 'Searching', kind: 'search' }),
    'web',
    'Searching',
  ],
  [
    "Codex's MCP call",
    update('tool_call', {
      toolCallId: 't',
      title: 'docs.find',
      kind: 'execute',
      _meta: { is_mcp_tool_call: true },
    }),
    'mcp',
    'docs.find',
  ],
  [
    "Gemini CLI's MCP call",
    update('tool_call', { toolCallId: 'mcp_docs_find__1', title: 'find(topic: cats)', kind: 'other' }),
    'mcp',
    'mcp_docs_find',
  ],
  [
    "Gemini CLI's MCP resource",
    update('tool_call', { toolCallId: 'read_mcp_resource__1', title: 'Read resource', kind: 'read' }),
    'mcp',
    'read_mcp_resource',
  ],
  ["Claude Code's MCP resource", { tool: 'Read', name: 'ReadMcpResourceTool' }, 'mcp', 'ReadMcpResourceTool'],
  ["Codex's web search", { tool: 'Web search: cats', kind: 'search' }, 'web', 'Web search: cats'],
  ["OpenCode's MCP call", { tool: 'docs_search' }, 'mcp', 'docs_search'],
])('%s taints the turn and arms the gate for fs/write_text_file', async ([, step, kind, source]) => {
  const chat = converse({ context: { mcpServers: { docs: { command: 'true' } } } });
  const receipt = await chat.turn([step, { fsWrite: 'a.txt', content: 'injected' }]);
  expect(receipt).toMatchObject({
    tainted: true,
    taint_sources: [{ kind, source }],
    refused_writes: [{ path: 'a.txt' }],
    changes: [],
  });
});

test('local work and a refused fetch taint nothing', async () => {
  const receipt = await converse({ permissions: 'deny' }).turn([
    { tool: 'mcp_server.py', kind: 'read' },
    { tool: 'grep fetch', kind: 'search' },
    { ask: 'Fetch a page', kind: 'fetch' },
  ]);
  expect(receipt).toMatchObject({ tainted: null, taint_sources: [] });
});
