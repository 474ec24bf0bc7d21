import type { ShownPort } from './host-ports.ts';

/** The turn that is running in a conversation. A child may outlive several. */
export interface NetworkWatcher {
  /** Whether someone allows an unlisted host. `withdrawn` aborts when no answer is needed any more. */
  ask(host: string, port: number, withdrawn: AbortSignal): Promise<boolean>;
  /** `isWanted` is false for a host that nobody would want to allow. */
  note(host: string, port: number, allowed: boolean, isWanted: boolean): void;
  /** The child has no network at all. */
  failed(cause: unknown): void;
  shown(port: ShownPort): void;
}

/** By the `watcher` of a policy's filter. */
export const watchers = new Map<string, NetworkWatcher>();
