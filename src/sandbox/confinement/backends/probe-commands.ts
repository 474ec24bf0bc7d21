// What the probe runs in a sandbox to see whether it counts.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { release, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AgentKey } from '../../../contract/options.ts';
import { statIfPresent } from '../../../platform/real-path.ts';
import { sentence } from '../../../platform/sentence.ts';
import type { ChildPolicy } from '../../policy.ts';
import { AGENTS } from '../agents/known-agents.ts';
import type { Backend } from './backend.ts';
import { removeFolder, sandboxStore } from '../home-folders.ts';
import { findHostProgram } from '../host-programs.ts';
import { startLaunch } from './launch.ts';
import { planMounts } from './mounts.ts';
import { reachOf } from '../policy-rules.ts';
import { Rules } from '../rules.ts';
import { readPlainFile, replaceFile } from '../small-files.ts';
import { policyEnvironment } from '../variables.ts';

const LIMIT_MS = 20_000;

/** Gives the first line of its errors, and its exit code. */
async function run(
  backend: Backend,
  argv: string[],
  rules: Rules,
  workspace: string,
  more: { agent?: AgentKey; env?: Record<string, string>; network?: boolean } = {},
) {
  const mounts = planMounts(rules, { workspace });
  const launch = backend.wrap(argv, {
    rules,
    mounts,
    workspace,
    cwd: workspace,
    agent: more.agent ?? null,
    network: more.network ?? true,
    terminal: false,
  });
  try {
    const child = await startLaunch(launch, ['ignore', 'ignore', 'pipe'], {
      env: more.env ?? {},
      timeout: LIMIT_MS,
    });
    let stderr = '';
    child.stderr!.on('data', (chunk) => (stderr += chunk));
    const code = await new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
    return { code, error: stderr.trim().split('\n')[0] };
  } finally {
    launch.cleanUp?.();
  }
}

async function inNewFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'chimera-probe-')));
  return work(folder).finally(() => removeFolder(folder));
}

/** null when a write inside lands and a write outside does not; else what went wrong. */
export const tryWrites = (backend: Backend, network = true) =>
  inNewFolder(async (outside) => {
    const inside = join(outside, 'workspace');
    mkdirSync(inside);
    const rules = new Rules();
    rules.set(outside, 'read', 'system');
    rules.set(inside, 'write', 'workspace');
    let script = 'echo > ../written; echo > written';
    if (backend.hasPrivateFolders) {
      for (const name of ['shown', 'hidden']) replaceFile(join(outside, 'home', name), name);
      rules.set(join(outside, 'home/hidden'), 'hidden', 'credentials');
      script = 'echo > ../written; test -s ../home/shown && test ! -e ../home/hidden && echo > written';
    }
    const { error } = await run(backend, ['/bin/sh', '-c', script], rules, inside, { network });
    if (existsSync(join(outside, 'written'))) return sentence`a write outside went through`;
    return existsSync(join(inside, 'written')) ? null : error || sentence`it ran nothing`;
  });

function ordinaryWork(workspace?: string): { argv: string[]; agent?: AgentKey }[] {
  const shell = existsSync('/bin/zsh') ? ['/bin/zsh', '-fc'] : ['/bin/sh', '-c'];
  const agents = (Object.keys(AGENTS) as AgentKey[]).flatMap((agent) => {
    const program = findHostProgram(AGENTS[agent].programs[0]!, workspace);
    return program ? { argv: [program, '--version'], agent } : [];
  });
  const scripts = ['cat <<END\nA here-document\nEND', 'rm "$(mktemp)"', 'git init -q && git status'];
  return [...scripts.map((script) => ({ argv: [...shell, script] })), ...agents];
}

/**
 * Runs everyday commands and each installed agent under the real rules. null if all that works without the sandbox
 * works in it. That takes seconds, so a success is remembered until the system, Chimera or an agent changes.
 */
export async function tryOrdinaryWork(backend: Backend, usersWorkspace?: string): Promise<string | null> {
  const work = ordinaryWork(usersWorkspace);
  const programs = [import.meta.filename, backend.program, ...work.map(({ argv }) => argv[0]!)];
  const stamp = JSON.stringify([release(), programs.map((path) => [path, statIfPresent(path)?.ctimeMs])]);
  const passed = sandboxStore('ordinary-work-passed');
  if (readPlainFile(passed) === stamp) return null;

  const problems = await Promise.all(
    work.map(({ argv, agent }) =>
      inNewFolder(async (workspace) => {
        const allow = { pass_env: [], allow_read: [], allow_write: [], allow_socket: [], allow_host: [] };
        const policy: ChildPolicy = {
          workspace,
          cwd: workspace,
          sandbox: 'auto',
          agent: agent ?? null,
          allow,
          network: true,
        };
        const environment = policyEnvironment(policy);
        const env = environment.variables;
        const { code, error } = await run(backend, argv, reachOf(policy, environment, argv), workspace, {
          agent,
          env,
        });
        const worksOutside = () =>
          spawnSync(argv[0]!, argv.slice(1), { cwd: workspace, env, stdio: 'ignore', timeout: LIMIT_MS })
            .status === 0;
        const command = agent ? argv.join(' ') : argv.at(-1)!.split('\n')[0];
        return code !== 0 && worksOutside() ? sentence`\`${command}\` fails in it: ${error}` : null;
      }),
    ),
  );
  const problem = problems.find(Boolean) ?? null;
  if (!problem) replaceFile(passed, stamp);
  return problem;
}
