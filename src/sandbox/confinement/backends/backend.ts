import type { ChildPolicy } from '../../policy.ts';
import type { Mount } from './mounts.ts';
import type { Rules, TextSwap } from '../rules.ts';

/** A command as it is really started. */
export interface Launch {
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
  /** Sent to the descriptors after the first three, in order. */
  inputs?: (Uint8Array | Promise<Uint8Array>)[];
  /**
   * Work to do while the sandbox is half made. It closes the first descriptor after `inputs` to say that it waits, and
   * goes on when the second ends. `waiting` gives its first process then.
   */
  pause?(waiting: Promise<number | undefined>): Promise<void>;
  /** The last descriptor tells the process whose end is the end of the whole tree. */
  reportsInit?: boolean;
  /** Whether a secret at this path needs no mount of its own to stay hidden. */
  keepsHidden?(path: string): boolean;
  /** What holds for each path, where that is not the confinement's mounts. */
  enforced?: Mount[];
  cleanUp?(): void;
}

export type Confinement = Pick<ChildPolicy, 'workspace' | 'cwd' | 'agent' | 'network'> & {
  rules: Rules;
  mounts: Mount[];
  /** The child's environment. */
  variables?: Record<string, string>;
  /** The child shares the user's terminal. */
  terminal: boolean;
  /** The write log's gate judges its calls too. */
  hasGate?: boolean;
  /** The program starts only once this has settled. */
  ready?: Promise<unknown>;
  /** What a child that started now would get, for files that change while this one runs. */
  currentRules?(): Rules;
  /** For the copies of an agent's files. */
  swap?: TextSwap;
};

export interface Backend {
  name: 'bubblewrap' | 'landlock' | 'sandbox-exec';
  program: string;
  /** It works, but cannot give a child a network of its own. */
  sharesNetwork?: boolean;
  /** See `private-folders.ts`. Without them, each hidden file is covered by a mount. */
  hasPrivateFolders?: boolean;
  wrap(argv: string[], confinement: Confinement): Launch;
}
