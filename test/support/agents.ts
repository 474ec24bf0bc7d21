// The real agents against a scripted model. They run in a network namespace that has only loopback,
// so nothing can reach another host; relays carry the model's traffic out and the test's requests in.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { LLMock } from '@copilotkit/aimock';
import { Agent, fetch } from 'undici';
import { recipes } from './agent-recipes.ts';
import { AS_NORMAL_USER, CHECKOUT, chimera, chimeraJson, startChimera } from './cli.ts';
import { makeHome } from './home.ts';
import { relay } from './relay.entry.js';
import { removeTree, writeFiles } from './tree.ts';

export const AGENTS = Object.keys(recipes);
export const AGENT_PROGRAMS = realpathSync(join(CHECKOUT, 'test/agents/node_modules/.bin'));

const MODEL_URL = 'http://127.0.0.1:4010';
/** Of every model call, under each wire format's names. */
const USAGE = {
  prompt_tokens: 1000,
  completion_tokens: 10,
  total_tokens: 1010,
  input_tokens: 1000,
  output_tokens: 10,
  promptTokenCount: 1000,
  candidatesTokenCount: 10,
  totalTokenCount: 1010,
};
const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const RELAY = [process.execPath, join(import.meta.dirname, 'relay.entry.js')];

/** Model steps that fix `failingProject` by an edit, a new file and a shell command. */
export const fixingSteps = [
  { read: 'sum.js' },
  { edit: 'sum.js', from: 'export const sum = (a, b) => a - b;', to: 'export const sum = (a, b) => a + b;' },
  { write: 'NOTES.md', content: 'The sign was wrong.\n' },
  { shell: 'echo made > by-shell.txt' },
  { say: 'Fixed the sum.' },
];

/**
 * Use as `await using lab = await startAgentLab()`. Each agent's model plays the steps given to `lab.script`:
 *   {read: path}  {edit: path, from, to} (whole lines; read it first)  {write: path, content}  {shell: command}
 *   {tool: name, input}  {say: text} (ends the turn)  {fail: text} (an API error)
 *   or a function of the request that gives a step.
 * With no step left it says "Done.". Any other model client in the lab is the agent "other".
 * With `modelPort`, a server of the test's own on that loopback port takes the place of the scripted model.
 */
export async function startAgentLab({ normalUser = false, modelPort } = {}) {
  const folder = mkdtempSync(join(process.env.TEST_ROOT ?? tmpdir(), 'lab-'));
  const home = join(folder, 'home');
  makeHome(home);
  // Apart from the home folder, so that a sandbox does not see them come and go.
  const sockets = mkdtempSync(join(tmpdir(), 'chimera-lab-'));
  const model = await startModel();
  const outward = relay(join(sockets, 'model'), String(modelPort ?? new URL(model.url).port));
  const root = process.getuid() === 0;
  const started = [];

  async function startRelay(prefix, from, to) {
    const [program, ...args] = [...prefix, ...RELAY, from, to];
    const child = spawn(program, args, {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { PATH: SYSTEM_PATH, NODE_OPTIONS: process.env.NODE_OPTIONS },
    });
    started.push(child);
    if (!(await child.stdout.take(1).toArray()).length)
      throw new Error(`${program} could not start a relay.`);
    return child;
  }

  const { pid } = await startRelay(
    ['unshare', root ? '-n' : '-rn', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'],
    new URL(MODEL_URL).port,
    join(sockets, 'model'),
  );
  const enter = ['nsenter', '-t', String(pid), '-n', ...(root ? [] : ['-U', '--preserve-credentials'])];
  const env = {
    PATH: [dirname(process.execPath), AGENT_PROGRAMS, SYSTEM_PATH].join(':'),
    HOME: home,
    CHIMERA_HOME: join(folder, 'chimera'),
    CHIMERA_SERVER_TOKEN: 'lab-server-token',
    npm_config_update_notifier: 'false',
    NODE_OPTIONS: process.env.NODE_OPTIONS,
  };
  for (const recipe of Object.values(recipes)) {
    Object.assign(env, recipe.env(MODEL_URL));
    writeFiles(home, recipe.files(MODEL_URL));
  }

  /** What goes before a command to run it in the lab. An `undefined` in `extra` unsets a variable. */
  const prefix = (extra) => [
    ...enter,
    ...(normalUser ? AS_NORMAL_USER : []),
    'env',
    '-i',
    ...Object.entries({ ...env, ...extra }).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${value}`,
    ),
  ];
  const inside = (run) => (args, options) => run(args, { ...options, prefix: prefix(options?.env) });

  function start(args, options) {
    const running = inside(startChimera)(args, options);
    started.push(running.child);
    return running;
  }

  /** Starts `chimera serve`. `fetch` reaches the lab's loopback; `api` adds the token and speaks JSON. */
  async function serve(workspace, options) {
    const server = start(['serve', '--json', '--port', '0', '-C', workspace], options);
    while (!server.output.stdout.includes('\n')) {
      const ended = await Promise.race([once(server.child.stdout, 'data'), server.finished]);
      if (ended.stderr !== undefined) throw new Error(`The server ended:\n${ended.stdout}${ended.stderr}`);
    }
    const { url, app_url } = JSON.parse(server.output.stdout);
    const socketPath = join(sockets, `server-${started.length}`);
    await startRelay(enter, socketPath, new URL(url).port);
    const dispatcher = new Agent({ connect: { socketPath } });
    const api = (path, body) =>
      fetch(new URL(path, url), {
        dispatcher,
        method: body ? 'POST' : 'GET',
        body: body && JSON.stringify(body),
        headers: { authorization: `Bearer ${env.CHIMERA_SERVER_TOKEN}`, 'content-type': 'application/json' },
      });
    /** Makes the server's port reachable from outside the lab too, for a browser. */
    const expose = async () => {
      const inward = relay(new URL(url).port, socketPath).unref();
      await once(inward, 'listening');
      server.child.on('exit', () => inward.close());
    };
    return { ...server, url, app_url, api, expose };
  }

  return {
    home,
    env,
    modelUrl: MODEL_URL,
    prefix,
    script: model.script,
    requests: model.requests,
    chimera: inside(chimera),
    chimeraJson: inside(chimeraJson),
    startChimera: start,
    serve,
    async [Symbol.asyncDispose]() {
      for (const child of started.toReversed()) {
        if (child.kill()) await once(child, 'exit');
      }
      outward.close();
      await model.stop();
      for (const path of [folder, sockets]) removeTree(path);
    },
  };
}

async function startModel() {
  const steps = new Map();
  const seen = [];
  const offers = (request, agent) =>
    request.tools.some((tool) => tool.function?.name === recipes[agent].shell({})[0]);

  async function response(request) {
    // Titles and other side calls come without tools.
    if (!request.tools?.length) return { content: 'Side call' };
    const agent = AGENTS.find((agent) => offers(request, agent)) ?? 'other';
    seen.push({ agent, request });
    const next = steps.get(agent)?.shift() ?? { say: 'Done.' };
    const step = typeof next === 'function' ? await next(request) : next;
    if ('fail' in step) return { error: { message: step.fail, type: 'invalid_request_error' }, status: 400 };
    if ('say' in step) return { content: step.say, usage: USAGE };
    const [name, input] = step.tool ? [step.tool, step.input] : recipes[agent][Object.keys(step)[0]](step);
    return { toolCalls: [{ name, arguments: JSON.stringify(input) }], usage: USAGE };
  }

  const mock = new LLMock({ port: 0 }).addFixture({ match: { predicate: () => true }, response });
  return {
    url: await mock.start(),
    stop: () => mock.stop(),
    script: (agent, script) => void steps.set(agent, [...script]),
    /** The agent's model requests so far, in the OpenAI chat shape whatever the wire format. */
    requests: (agent) => seen.filter((entry) => entry.agent === agent).map(({ request }) => request),
  };
}
