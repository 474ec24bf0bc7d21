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
  /** The descriptor after `inputs` tells the process whose end is the end of the whole tree. */
  reportsInit?: boolean;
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
  /** The program starts only once this has settled. */
  ready?: Promise<unknown>;
  /** For the copies of an agent's files. */
  swap?: TextSwap;
};

export interface Backend {
  name: 'bubblewrap' | 'landlock' | 'sandbox-exec';
  program: string;
  /** It works, but cannot give a child a network of its own. */
  sharesNetwork?: boolean;
  wrap(argv: string[], confinement: Confinement): Launch;
}
