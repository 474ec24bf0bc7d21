// The ports on the host's loopback that Chimera's processes hold. Each has a small file, so any process can list them.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chimeraFolders } from '../../platform/paths.ts';
import { liveProcess } from '../../platform/processes/table.ts';
import { ifPresent, namesIn, smallFileText } from '../../platform/real-path.ts';

export interface ShownPort {
  /** Where the server listens, in its sandbox. */
  port: number;
  /** Where the user reaches it, on 127.0.0.1. */
  hostPort: number;
  /** The agent or one of its MCP servers opened it as it started. */
  isAgents?: boolean;
}

/** Without a workspace it is Chimera's own server. */
type HeldPort = ShownPort & { workspace?: string };

const folder = () => join(chimeraFolders().state, 'ports');
/** A process id is used again, but not with the same start. */
const holder = (pid: number) => `${pid}-${liveProcess(pid)?.started}-`;

/** Gives the function that takes the note back. */
export function notePort(held: HeldPort): () => void {
  if (process.platform !== 'linux') return () => {};
  const file = join(folder(), holder(process.pid) + held.hostPort);
  ifPresent(() => {
    mkdirSync(folder(), { recursive: true, mode: 0o700 });
    writeFileSync(file, JSON.stringify(held));
  });
  return () => ifPresent(() => rmSync(file));
}

function heldPorts(): HeldPort[] {
  return namesIn(folder()).flatMap((name) => {
    const file = join(folder(), name);
    if (name.startsWith(holder(Number.parseInt(name))))
      return ifPresent(() => JSON.parse(smallFileText(file)) as HeldPort) ?? [];
    ifPresent(() => rmSync(file));
    return [];
  });
}

/** The servers that listen in the sandboxes of a workspace, or of a copy, whichever process started them. */
export const shownPorts = (workspace: string): ShownPort[] =>
  heldPorts().filter((held) => held.workspace === workspace);

/** Those of `chimera serve` and `chimera app`. */
export const serverPorts = () => heldPorts().flatMap((held) => (held.workspace ? [] : held.hostPort));
