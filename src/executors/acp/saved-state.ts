const VERSION = 1;

/** What one agent needs to go on with a conversation, in any process. */
export interface AgentState {
  version: typeof VERSION;
  /** The agent's own id of the session. Set once the session has had a prompt. */
  session?: string;
  /** Loading that session ends the agent, so the next process starts a new one. */
  unloadable?: boolean;
  /** Changes with every prompt, so a process can tell that another has advanced the conversation. */
  run?: string;
  /** The agent's mark for the end of that session, where it can fork there. */
  cursor?: string;
  /** The session has gone on past `cursor`, so the next process forks it there. */
  forks?: boolean;
  totalUsd?: number;
  reportsToolCalls?: boolean;
  /** As the last turn left them. A new process of the agent may start with others. */
  mode?: string | null;
  model?: string | null;
  /** The user's mode, while `ask` or `deny` holds the agent in another. */
  displacedMode?: string;
  /** Context that the agent has yet to be told. */
  untold?: string;
}

export const savedState = (state: unknown): AgentState =>
  (state as Partial<AgentState> | null | undefined)?.version === VERSION
    ? { ...(state as AgentState) }
    : { version: VERSION };

/** The state with which the agent knows only what it knew at `checkpoint`, an earlier state. The user's choices stay. */
export function agentStateAt(checkpoint: unknown, current: unknown): AgentState {
  const [earlier, now] = [savedState(checkpoint), savedState(current)];
  // No prompt has reached the agent since.
  if (earlier.run === now.run && earlier.session === now.session && earlier.cursor === now.cursor) return now;
  const { version, mode, model, displacedMode, reportsToolCalls } = now;
  const { session, cursor, untold } = earlier;
  const fork = cursor !== undefined && { session, cursor, untold, forks: true };
  return { version, mode, model, displacedMode, reportsToolCalls, ...fork };
}
