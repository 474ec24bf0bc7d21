// What Chimera adds around an agent that answers at once, against acpx. Only Chimera snapshots and sandboxes.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { quoteArgument } from '../../src/platform/argv.ts';
import { CHECKOUT, LAUNCHER } from '../../test/support/cli.ts';
import { SCRIPTED_AGENT } from '../../test/support/scripted-agent.ts';
import { failingProject, git, writeFiles } from '../../test/support/tree.ts';
import { sideBySide, speedRow, timeMs } from '../measure.ts';
import { startMeasuredServer } from '../usage.ts';

const RUNS = 11;
const ACPX = join(CHECKOUT, 'test/agents/node_modules/acpx/dist');
const MESSAGE = 'ping-from-the-benchmark';

export async function* measure(scratch: string) {
  const [cwd, home] = [join(scratch, 'project'), join(scratch, 'home')];
  mkdirSync(home);
  writeFiles(cwd, failingProject);
  git(cwd, 'init', '-q');
  git(cwd, 'add', '-A');
  git(cwd, '-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', 'commit', '-qm', 'Start');
  // As plain JavaScript, it starts without Node's type stripper. It echoes its prompt.
  copyFileSync(SCRIPTED_AGENT, join(home, 'agent.mjs'));
  const agent = [process.execPath, join(home, 'agent.mjs')].map(quoteArgument).join(' ');
  process.env.HOME = home;

  const run = (...[program, ...args]: string[]) =>
    execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
  const acpx = [process.execPath, join(ACPX, 'cli.js'), '--agent', agent];
  const chimera = [process.execPath, LAUNCHER, 'run', '--agent-command', agent];
  const answered = (turn: () => string | Promise<string>) => () =>
    timeMs(async () => {
      const output = await turn();
      if (!output.includes(MESSAGE)) throw new Error(`No answer:\n${output}`);
    });
  const turnBy = (...command: string[]) => answered(() => run(...command, MESSAGE));
  async function warmed(...contenders: (() => Promise<number>)[]) {
    await sideBySide(2, ...contenders);
    return sideBySide(RUNS, ...contenders);
  }

  const [oneShot, acpxExec] = await warmed(turnBy(...chimera), turnBy(...acpx, 'exec'));
  yield speedRow('P6', '`chimera run` with an instant agent', oneShot, '`acpx exec`', acpxExec, 2);

  run(...acpx, 'sessions', 'new');
  try {
    const [continued, prompted] = await warmed(turnBy(...chimera, '--continue'), turnBy(...acpx));
    yield speedRow(
      'P7',
      'A follow-up turn, by `chimera run --continue`',
      continued,
      '`acpx` on a live session',
      prompted,
      null,
    );
  } finally {
    run(...acpx, 'sessions', 'close');
  }

  await using server = await startMeasuredServer(cwd);
  const turn = { message: MESSAGE, provider: 'custom', provider_command: agent, stream: false };
  const { session_id } = await server.post('turn', turn);
  await using library = await acpxLibrary(cwd, home, agent);
  const [served, embedded, heard] = await warmed(
    answered(async () => (await server.post('turn', { ...turn, session_id })).answer),
    () => timeMs(library.turn),
    library.turn,
  );
  yield speedRow(
    'P7',
    'A follow-up turn, by HTTP to a running server',
    served,
    "acpx's library in a running process",
    embedded,
    10,
  );
  yield speedRow(
    'P7',
    "A follow-up turn by a running server, against only the time until acpx has the answer's text",
    served,
    "acpx's library",
    heard,
    null,
  );
}

/** A live session of acpx inside this process, which is its fastest way to a follow-up turn. */
async function acpxLibrary(cwd: string, home: string, agent: string) {
  const { createAcpRuntime, createAgentRegistry, createFileSessionStore } = await import(
    join(ACPX, 'runtime.js')
  );
  const runtime = createAcpRuntime({
    cwd,
    sessionStore: createFileSessionStore({ stateDir: join(home, 'acpx-library') }),
    agentRegistry: createAgentRegistry({ overrides: { echo: agent } }),
    permissionMode: 'approve-all',
  });
  const handle = await runtime.ensureSession({ sessionKey: 'bench', agent: 'echo', mode: 'persistent' });
  return {
    /** Runs a turn to its end, and gives how soon the answer came. */
    async turn() {
      const start = performance.now();
      const { events, result } = runtime.startTurn({
        handle,
        text: MESSAGE,
        mode: 'prompt',
        requestId: randomUUID(),
      });
      let answerMs: number | undefined;
      for await (const event of events)
        if (event.text?.includes(MESSAGE)) answerMs ??= performance.now() - start;
      await result;
      if (answerMs === undefined) throw new Error('acpx gave no answer.');
      return answerMs;
    },
    [Symbol.asyncDispose]: () => runtime.close({ handle, reason: 'The benchmark has ended.' }),
  };
}
