import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { usageError } from '../platform/errors.ts';
import { workspacePath } from '../platform/paths.ts';
import type { Settings } from '../platform/settings.ts';
import { detectChecks } from './detect.ts';
import { type Reach, traceReach } from './reach.ts';

/** Fixed before the turn, so that the turn cannot choose its own checks. */
export interface PinnedChecks extends Reach {
  commands: string[];
  source: string | null;
  /** Where they run, relative to the workspace. */
  folder: string;
  /** They run even when the turn changed nothing but ignored files. */
  requested: boolean;
}

export async function pinChecks(workspace: string, cwd: string, settings: Settings): Promise<PinnedChecks> {
  const pin = (folder: string, commands: string[], source: string | null): PinnedChecks => ({
    commands,
    source,
    folder: workspacePath(workspace, folder) || '.',
    requested: settings.verify !== undefined,
    ...traceReach(workspace, folder, commands),
  });
  if (settings.verify === false) return pin(cwd, [], null);
  if (settings.verify !== undefined) {
    const commands = [settings.verify].flat();
    commands.forEach(checkSyntax);
    const source = settings.verify_source ?? '--verify';
    // A configured command must mean the same from whichever folder the turn starts.
    return pin(source === '--verify' ? cwd : workspace, commands, source);
  }
  const found = detectChecks(workspace, cwd);
  if (!found) return pin(cwd, [], null);
  return pin(
    found.folder,
    found.checks.map(({ command }) => command),
    found.checks.map(({ source }) => workspacePath(workspace, join(found.folder, source))).join(', '),
  );
}

/** The shell's exit code for a typing error would otherwise read as failing tests. */
function checkSyntax(command: string) {
  if (process.platform === 'win32' || /^[\w ./:=@,+-]*$/.test(command)) return;
  const problem = command.includes('\0')
    ? 'it holds a NUL character'
    : spawnSync('/bin/sh', ['-n'], { input: command, encoding: 'utf8' }).stderr.trim();
  if (!problem) return;
  throw usageError(
    'bad_verify_command',
    `The check \`${command}\` is not a valid shell command: ${problem}`,
    'Correct it in `--verify`, or in the config key `verify`.',
  );
}
