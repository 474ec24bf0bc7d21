// The next turn as one value. The controls and the posture line show it, and the request is taken from it.
import type {
  AgentFeatures,
  Entrant,
  ErrorInfo,
  NextTurn,
  Provider,
  SessionDetail,
  TurnOptions,
} from '../../client/index.ts';
import { runnableAgents } from '../composer/executor-names.ts';
import { type Agent, agentKey, type Offer, readOffer } from './agents.ts';
import { api } from './api.ts';
import { useConversation } from './conversation.ts';
import { type Draft, readDraft, type Runner, useDraft } from './drafts.ts';
import { describeFailure } from './failure.ts';
import { useLoaded } from './loaded.ts';
import { useOptions, usePreferences } from './preferences.ts';
import { useServer } from './server.ts';

/** Where a message is written: a conversation, or a workspace for one that has not begun. */
export interface Place {
  workspace: string;
  session?: SessionDetail;
}

/** One agent of the turn. A race has several. */
export interface Participant {
  /** As it is sent. A model or mode that is left out is the agent's own choice. */
  entrant: Entrant;
  features: AgentFeatures | null;
  /** The modes that the permissions rule out, because the agent would act in them without asking. */
  barredModes: string[];
  /** It ran the conversation's last turn. */
  continues: boolean;
  posture?: NextTurn;
  error?: ErrorInfo;
}

export interface Plan {
  racing: boolean;
  /** Empty until the server has said who would run. */
  participants: Participant[];
  options: TurnOptions;
  permissions: TurnOptions['permissions'];
  /** As the turn will take it: false for no checks, undefined where they are to be found in the project. */
  verify: TurnOptions['verify'];
  /** The last agent to run here was the demo's. */
  afterDemo: boolean;
}

type Answer = Pick<Participant, 'posture' | 'error'> & { agent: Agent; demo?: boolean };

/** Both by `agentKey`: the first of what was picked, the second of who that turned out to be. */
interface Known {
  answers: Record<string, Answer>;
  offers: Record<string, Offer>;
}

export const draftKeyOf = ({ workspace, session }: Place) => session?.id ?? workspace;
const picksOf = ({ entrants, runner }: Draft): (Runner | Entrant)[] => entrants ?? [runner];
const firstAgent = () => (runnableAgents(useServer.getState().doctor)[0]?.key ?? 'native') as Provider;

async function askServer(place: Place, options: TurnOptions, pick: Runner | Entrant): Promise<Answer> {
  const { workspace, session } = place;
  const answer = await api
    .posture({
      ...options,
      ...pick,
      workspace,
      session_id: session?.id,
      task: session ? undefined : false,
      interactive: true,
    })
    .then(
      (posture): Answer => ({ agent: posture, posture, error: posture.problem ?? undefined }),
      (error): Answer => ({ agent: pick, error: describeFailure(error) }),
    );
  if (pick.provider || answer.posture?.demo === false) return answer;
  // With several agents and no history the server will not choose, and the demo's agent can only play the demo.
  const next =
    session && answer.posture
      ? askServer({ workspace }, options, pick)
      : askServer(place, options, { ...pick, provider: firstAgent() });
  return { ...(await next), demo: answer.posture?.demo };
}

async function byAgent<Item extends Agent, Value>(agents: Item[], read: (agent: Item) => Promise<Value>) {
  const distinct = new Map(agents.map((agent) => [agentKey(agent), agent]));
  return Object.fromEntries(
    await Promise.all([...distinct].map(async ([key, agent]) => [key, await read(agent)] as const)),
  );
}

const agentOf = (pick: Agent, answers: Known['answers']) =>
  pick.provider ? pick : answers[agentKey(pick)]?.agent;

/** A choice comes from the user's pick, else from where the conversation stands, else from the config. */
function settle({ session }: Place, draft: Draft, options: TurnOptions, { answers, offers }: Known): Plan {
  const configured = Object.values(answers).find(({ posture }) => posture)?.posture!.configured ?? {};
  const permissions = options.permissions ?? configured.permissions;
  const participants = picksOf(draft).flatMap((pick): Participant[] => {
    const agent = agentOf(pick, answers);
    if (!agent) return [];
    const { posture, error } = answers[agentKey(pick)] ?? {};
    const offer = offers[agentKey(agent)];
    const continues = !!session && agentKey(session) === agentKey(agent);
    const own = continues ? session.features : null;
    const features = own ?? offer?.features ?? null;
    const model = pick.model ?? (own?.models.length ? own.model : null) ?? configured.model;
    const wanted = pick.mode ?? own?.modes.find(({ id }) => id === own.mode)?.id ?? configured.mode;

    const modes = features?.modes.map(({ id }) => id);
    const asking =
      permissions === 'allow'
        ? undefined
        : posture?.asking_modes?.find((id) => (modes ? modes.includes(id) : wanted));
    // Plan mode changes nothing until the user lets the agent leave it.
    const barred = (mode: string | undefined) => !!asking && mode !== asking && mode !== 'plan';
    const entrant = {
      provider: agent.provider as Provider,
      provider_command: agent.provider_command ?? undefined,
      model,
      mode: barred(wanted) ? asking : wanted,
    };
    const loggedOut = offer?.error?.code === 'agent_not_logged_in' ? offer.error : undefined;
    const barredModes = modes?.filter(barred) ?? [];
    return [{ entrant, features, barredModes, continues, posture, error: error ?? loggedOut }];
  });
  return {
    racing: !!draft.entrants,
    participants,
    permissions,
    verify: options.verify ?? configured.verify,
    afterDemo: Object.values(answers).some(({ demo }) => demo),
    // A strict choice that is shown is sent, even if the config has changed since. An "allow" never overrides one.
    options: permissions === 'allow' ? options : { ...options, permissions },
  };
}

/** `fresh` is false while the server has not answered for the latest choice. */
export function usePlan({ workspace, session }: Place) {
  const draft = useDraft(draftKeyOf({ workspace, session }));
  const options = useOptions(workspace);
  // Any turn may change the project's settings, if only by switching branch.
  const lastActivity = useServer(({ sessions }) => {
    const latest = sessions.find((other) => other.workspace === workspace);
    return `${latest?.updated_at} ${latest?.status}`;
  });
  const fallback = useServer(firstAgent);
  const live = useConversation((conversation) => conversation.features);
  const running = session && !session.turns.at(-1)?.receipt;
  const place = { workspace, session: running && live ? { ...session, features: live } : session };

  const picks = picksOf(draft);
  const { value: answers = {}, fresh } = useLoaded(
    [workspace, options, picks, fallback],
    () => byAgent(picks, (pick) => askServer(place, options, pick)),
    lastActivity,
  );
  const agents = picks.flatMap((pick) => agentOf(pick, answers) ?? []);
  const { value: offers = {} } = useLoaded(agents.map(agentKey), () =>
    byAgent(agents, (agent) => readOffer(agent, workspace)),
  );
  return { ...settle(place, draft, options, { answers, offers }), fresh };
}

/** The plan that the screen would show now, for a message that has waited. */
export async function readPlan(place: Place) {
  const draft = readDraft(draftKeyOf(place));
  const options = usePreferences.getState().options[place.workspace] ?? {};
  const answers = await byAgent(picksOf(draft), (pick) => askServer(place, options, pick));
  const agents = Object.values(answers).map(({ agent }) => agent);
  const offers = await byAgent(agents, (agent) => readOffer(agent, place.workspace));
  return settle(place, draft, options, { answers, offers });
}
