import { join, relative } from 'node:path';
import { type App, createApp } from '../runtime/app.ts';
import { findWorkspace } from '../platform/find-workspace.ts';
import type { TurnFlags } from './flags.ts';
import { interruptSignal } from './interrupt.ts';
import { err } from './output.ts';
import { isInside } from '../platform/paths.ts';

export interface Context {
  app: App;
  /** In a task, its folder. */
  workspace: string;
  /** Where the executor starts, and where relative paths do. */
  cwd: string;
  /** Aborts on Ctrl-C, SIGTERM and hang-up. A command that never reads it is simply ended by them. */
  signal: AbortSignal;
}

/** Opens the workspace that `-C` means, and closes the app, with its agents, after `use`. */
export async function withApp(
  flags: TurnFlags,
  use: (context: Context) => Promise<number> | number,
  signal?: AbortSignal,
): Promise<number> {
  const { workspace, cwd } = findWorkspace(process.cwd(), flags.C);
  if (flags.remember) await (await import('./remember.ts')).remember(flags, cwd);
  const app = createApp({
    workspace,
    onWait: () => err.line('Waiting for an older Chimera to end, to upgrade its history…'),
  });
  try {
    const folder = app.taskFolder(workspace, flags.inTask);
    return await use({
      app,
      workspace: folder ?? workspace,
      cwd:
        folder && !isInside(folder, cwd)
          ? join(folder, isInside(workspace, folder) ? '' : relative(workspace, cwd))
          : cwd,
      get signal() {
        return (signal ??= interruptSignal());
      },
    });
  } finally {
    for (const { port } of app.servers())
      err.line(
        `The server on port ${port} ends with this command. It keeps running under \`chimera chat\` or \`chimera app\`.`,
      );
    await app.close();
  }
}
