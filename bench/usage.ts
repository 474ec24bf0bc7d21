// The time and peak memory of one command of the built CLI, or of one request to its server. Linux only.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { LAUNCHER } from '../test/support/cli.ts';
import { timeMs } from './measure.ts';

export interface Usage {
  ms: number;
  cpuMs: number;
  peakBytes: number;
}

const TOKEN = 'bench-token-0123456789';
const TICK_MS = 10;

const procFiles = (pid: number) =>
  ['stat', 'status'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8')).join('');

/** Of Chimera's own process, with its threads and without the agent. */
function parseProcFiles(files: string) {
  const [user, system] = files.split(') ')[1].split(' ').slice(11, 13).map(Number);
  return { cpuMs: (user + system) * TICK_MS, peakBytes: Number(/VmHWM:\s*(\d+)/.exec(files)![1]) * 1024 };
}

/** Options that make a Node process report on itself. Its `maxRSS` would start from this process's own. */
export function usageProbe(report: string) {
  const hook = `import fs from 'node:fs';
    process.on('exit', () => fs.writeFileSync(${JSON.stringify(report)},
      ['stat', 'status'].map((name) => fs.readFileSync('/proc/self/' + name, 'utf8')).join('')))`;
  return {
    nodeArgs: ['--import', `data:text/javascript,${encodeURIComponent(hook)}`],
    read: () => parseProcFiles(readFileSync(report, 'utf8')),
  };
}

export async function commandUsage(cwd: string, args: string[]): Promise<Usage> {
  const probe = usageProbe(join(process.env.CHIMERA_HOME!, 'usage'));
  const ms = await timeMs(async () => {
    const child = spawn(process.execPath, [...probe.nodeArgs, LAUNCHER, ...args], {
      cwd,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    child.stdout.resume();
    const [errors, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    if (code !== 0) throw new Error(`chimera ${args[0]} gave exit code ${code}: ${errors.slice(-2000)}`);
  });
  return { ms, ...probe.read() };
}

export async function startMeasuredServer(cwd: string) {
  const child = spawn(process.execPath, [LAUNCHER, 'serve', '--json', '--port', '0'], {
    cwd,
    env: { ...process.env, CHIMERA_SERVER_TOKEN: TOKEN },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const { url } = JSON.parse(await once(child.stdout, 'data').then(String));
  const send = (method: string, path: string, body?: object) =>
    fetch(`${url}/api/code/${path}`, {
      method,
      headers: {
        authorization: `Bearer ${TOKEN}`,
        'content-type': 'application/json',
        // A suite that blocks on a command would find a kept connection closed.
        connection: 'close',
      },
      body: JSON.stringify(body),
    });
  return {
    async post(path: string, body: object = {}) {
      const response = await send('POST', path, body);
      if (!response.ok) throw new Error(`POST ${path}: ${await response.text()}`);
      return response.json();
    },
    async usage(method: string, path: string, body?: object): Promise<Usage> {
      // Starts the peak afresh, from what the server holds now.
      writeFileSync(`/proc/${child.pid}/clear_refs`, '5');
      const before = parseProcFiles(procFiles(child.pid!));
      const ms = await timeMs(async () => {
        const response = await send(method, path, body);
        if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
        await response.body?.pipeTo(new WritableStream());
      });
      const { cpuMs, peakBytes } = parseProcFiles(procFiles(child.pid!));
      return { ms, cpuMs: cpuMs - before.cpuMs, peakBytes };
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await closed;
    },
  };
}
