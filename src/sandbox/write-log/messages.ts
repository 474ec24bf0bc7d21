// What the main thread and a listener's thread say to each other.
import type { Rule } from '../confinement/rules.ts';
import type { Opening } from '../confinement/narrowest-path.ts';
import type { Destination } from './capture.ts';
import type { Place, Root } from './places.ts';

export interface SpawnRequest {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  detached: boolean;
  /** A number is a descriptor of Chimera's. */
  stdio: (number | 'pipe' | 'ignore')[];
  roots: Root[];
  /** The child has a private network, so its socket calls are reported. */
  hasPrivateNetwork: boolean;
  gate?: GateRules;
}

export type GateRule = Pick<Rule, 'path' | 'access' | 'subject'> & { isGitConfig?: boolean };

export interface GateRules {
  rules: GateRule[];
  workspace: string;
  home: string;
  /** The child runs under bubblewrap. Else the gate also refuses what Landlock cannot. */
  hasMounts: boolean;
}

export type GateReport =
  | { type: 'refused'; path: string; opening: Opening | null }
  /** A file is written in a private folder, for which the listener's thread has the descriptor `folder`. */
  | { type: 'scratch'; path: string; folder: number; below: string };

/** Places in the shared `signs`: a count that moves with each piece of news, and a flag for asking at every path. */
export const NEWS = 0;
export const DEPENDS_ON_PATH = 1;

/** `lookup`: it opens a datagram socket, as for a name server. */
export type SocketCall =
  | { name: 'lookup' }
  | { name: 'connect' | 'listen'; thread: number; address: string; port: number };

export type Command =
  | ({ type: 'spawn' } & SpawnRequest)
  /** With `signs`, the listener asks for the writer of a write whenever that may have changed. */
  | { type: 'record'; to: Destination; signs?: Int32Array }
  | { type: 'writer'; writer: number }
  /** `isReleased`: no turn has the child, so no snapshot is awaited, and its connections go ahead. */
  | { type: 'hold'; isReleased: boolean }
  /** Answers `socket`. */
  | { type: 'proceed'; id: number }
  | { type: 'copied'; errno: number }
  /** In place of `copied`: the turn made the file's links, which have had these names. */
  | { type: 'kept'; names: Place[] }
  /** The child's tree is gone, or Chimera is about to exit. */
  | { type: 'finish' }
  /** Ends a thread that has no child. */
  | { type: 'close' };

export type Report =
  /** The filter is installed. The main thread owns both descriptors, and writes to `wake` after each command. */
  | { type: 'ready'; listener: number; wake: number }
  | { type: 'spawned'; pid: number; pipes: (number | null)[] }
  | { type: 'exited'; code: number | null; signal: NodeJS.Signals | null }
  /** A write has begun or ended, for the first time since `record`. */
  | { type: 'wrote' }
  | { type: 'ask'; path: string }
  | { type: 'socket'; id: number; call: SocketCall }
  /** A call is held. */
  | { type: 'waiting'; isReleased: boolean }
  /** The journal is complete and no longer used. `open` files can still change. */
  | { type: 'held'; open: string[] }
  /** `isReusable`: the child had exited, and the thread waits for another, or for `close`. */
  | { type: 'finished'; isReusable: boolean }
  | GateReport
  /** Git is about to replace its config, which the child finds at `seen`. The answer is `copied`. */
  | { type: 'config'; onHost: string; seen: string }
  /** A file is about to get a hard link, or one of its links a new name. `wasSingle`: it had one name until now. */
  | { type: 'named'; inode: string; names: Place[]; wasSingle: boolean }
  /** A hard-linked file needs an inode of its own, unless the turn made its links. */
  | { type: 'copy'; onHost: string; inode: string };
