import { notFound } from '../platform/errors.ts';
import type { AgentFlags } from './flags.ts';
import type { Context } from './with-app.ts';

export interface ConversationFlags extends AgentFlags {
  session?: string;
  continue?: boolean;
  task?: string | false;
}

/** The conversation that `--session` or `--continue` names, if either was given. */
export function chosenSession({ app, workspace }: Context, flags: ConversationFlags) {
  if (!flags.continue) return flags.session;
  const latest = app.latestSession(flags.task ? app.taskFolder(workspace, flags.task) : workspace);
  if (latest) return latest.id;
  throw notFound(
    'no_session',
    `${workspace} has no conversation to continue.`,
    'Leave out --continue to start one.',
  );
}
