import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { spawnChild } from '../../src/sandbox/spawn.ts';
import { formatMs, sideBySide, timeMs, type Row } from '../measure.ts';

const LIMIT_MS = 30;
const LAUNCHER = join(import.meta.dirname, '../../bin/chimera.js');

const numbered = (count: number, path: string) =>
  Array.from({ length: count }, (_, index) => path.replace('#', String(index)));

/** Each of these costs a mount, so an empty home folder would flatter the figure. */
const LIVED_IN_HOME = [
  '.ssh/key',
  '.aws/credentials',
  '.kube/config',
  '.docker/config.json',
  '.gnupg/a',
  '.netrc',
  '.npmrc',
  '.config/gh/a',
  '.config/gcloud/a',
  '.config/chromium/a',
  '.cargo/registry/a',
  '.m2/repository/a',
  '.claude.json',
  '.claude/settings.json',
  '.claude/.credentials.json',
  '.codex/a',
  '.gemini/a',
  ...numbered(10, '.claude/entry-#/a'),
  ...numbered(40, '.cache/tool-#/a'),
];

const row = (work: string, sandboxedMs: number, plainMs: number, limitMs: number | null): Row => ({
  id: 'S',
  work,
  chimera: formatMs(sandboxedMs),
  rival: `sandbox off: ${formatMs(plainMs)}`,
  result: `adds ${formatMs(sandboxedMs - plainMs)}`,
  target: limitMs === null ? null : `adds ≤ ${limitMs} ms`,
  met: limitMs === null ? null : sandboxedMs - plainMs <= limitMs,
});

export async function* measure(scratch: string): AsyncGenerator<Row> {
  const workspace = join(scratch, 'project');
  execFileSync('git', ['init', '-q', workspace]);
  const realHome = process.env.HOME;
  process.env.HOME = join(scratch, 'home');
  for (const name of LIVED_IN_HOME) {
    const path = join(process.env.HOME, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, '{}');
  }

  const allow = { pass_env: [], allow_read: [], allow_write: [], allow_socket: [], allow_host: [] };
  const filter = { workspace, watcher: '', mcpHosts: [] };
  const spawnMs = (sandbox: 'require' | 'off') => () =>
    timeMs(async () => {
      const policy = {
        workspace,
        cwd: workspace,
        sandbox,
        agent: 'claude' as const,
        allow,
        network: true,
        filter,
      };
      const { code } = await (await spawnChild(['true'], policy, { stdio: 'ignore' })).exited;
      if (code !== 0) throw new Error(`The child exited with ${code}.`);
    });
  const turnMs = (sandbox: string) => () =>
    timeMs(() =>
      execFileSync(process.execPath, [LAUNCHER, 'exec', '--sandbox', sandbox, '--', 'true'], {
        cwd: workspace,
        stdio: 'ignore',
      }),
    );

  try {
    const [sandboxed, plain] = await sideBySide(41, spawnMs('require'), spawnMs('off'));
    yield row(
      "Spawn and exit of a child with Claude Code's policy, in a lived-in home folder",
      sandboxed,
      plain,
      LIMIT_MS,
    );
    const [turn, plainTurn] = await sideBySide(21, turnMs('require'), turnMs('off'));
    yield row('A whole `chimera exec -- true`, probe included', turn, plainTurn, null);
  } finally {
    process.env.HOME = realHome;
  }
}
