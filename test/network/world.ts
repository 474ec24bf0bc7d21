// The agents' lab, whose network has only loopback, with a name and a server for each host that a test may reach.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAgentLab } from '../support/agents.ts';
import { startChimera } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';

const NAMES =
  `allowed.test other.test a.b.wild.test db.test forge.test added.test registry.test project.test mcp.test
  registry.npmjs.org api.anthropic.com api.openai.com generativelanguage.googleapis.com
  bedrock-runtime.eu-west-1.amazonaws.com mine.services.ai.azure.com`.split(/\s+/);

/** Use as `await using world = await startWorld()`. `as` is a command prefix, such as `AS_NORMAL_USER`. */
export async function startWorld() {
  const lab = await startAgentLab();
  const folder = tempFolder({
    hosts: `127.0.0.1 localhost\n10.9.0.1 ${NAMES.join(' ')}\n`,
    log: '',
  });
  const [hosts, log, authority] = ['hosts', 'log', 'authority.pem'].map((name) => join(folder, name));
  const setUp = 'ip address add 10.9.0.1/32 dev lo && mount --bind "$0" /etc/hosts && exec "$@"';
  const entry = [process.execPath, join(import.meta.dirname, 'world.entry.ts'), log, authority, lab.modelUrl];
  const [program, ...args] = [...lab.prefix(), 'unshare', '-m', 'sh', '-c', setUp, hosts, ...entry];
  const holder = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  if (!(await holder.stdout.take(1).toArray()).length) throw new Error('The world did not start.');
  const started = [];

  const prefix = ({ cwd = '/', env, as = [] } = {}) => [
    ...lab.prefix({ CURL_CA_BUNDLE: authority, NODE_EXTRA_CA_CERTS: authority, ...env }),
    ...`nsenter -t ${holder.pid} -m env -C`.split(' '),
    cwd,
    ...as,
  ];
  function start(args, options) {
    started.push(startChimera(args, { prefix: prefix(options) }));
    return started.at(-1);
  }
  async function receiptOf({ finished }) {
    const { stdout, stderr, code } = await finished;
    if (!stdout.startsWith('{')) throw new Error(stdout + stderr);
    return { ...JSON.parse(stdout), output: stderr, code };
  }

  return {
    lab,
    prefix,
    start,
    receiptOf,
    /** A shell script as a turn. Its receipt comes with the script's `output`. */
    exec: (script, { flags = [], ...options }) =>
      receiptOf(start(['exec', '--json', '--no-verify', ...flags, '--', 'bash', '-c', script], options)),
    /** Starts a program outside any sandbox. */
    outside(...command) {
      const [first, ...rest] = [...prefix(), ...command];
      started.push({ child: spawn(first, rest, { stdio: ['ignore', 'pipe', 'inherit'] }) });
      return started.at(-1).child;
    },
    requests: () => readFileSync(log, 'utf8').split('\n').filter(Boolean).map(JSON.parse),
    async [Symbol.asyncDispose]() {
      for (const child of [...started.map((each) => each.child), holder])
        if (child.kill()) await once(child, 'exit');
      await lab[Symbol.asyncDispose]();
    },
  };
}
